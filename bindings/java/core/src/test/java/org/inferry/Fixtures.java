package org.inferry;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Collections;
import org.junit.jupiter.api.function.Executable;

final class Fixtures {
  private Fixtures() {}

  static Path path(String name) {
    return Paths.get(System.getProperty("inferry.fixtures"), name);
  }

  static byte[] bytes(String name) throws IOException {
    return Files.readAllBytes(path(name));
  }

  static Model load(String name) {
    return Model.load(path(name));
  }

  static Tensor<?> run(Model model, Object x) {
    return model.run(Collections.singletonMap("x", x)).get("y");
  }

  /** What a model of y = factor * x + 1 makes of 1. */
  static float atOne(Model model) {
    return run(model, new float[][] {{1, 1, 1}}).copyTo(new float[1][3])[0][0];
  }

  static void assertRefused(String words, Executable call) {
    String message = assertThrows(IllegalArgumentException.class, call).getMessage();
    assertTrue(message.contains(words), message);
  }
}
