package org.inferry;

import static org.inferry.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModelReferenceTest {
  private static ModelReference sent(ModelReference reference) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(reference);
    }
    return (ModelReference) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
  }

  @Test
  void copiesOfAReferenceShareOneModelThatCannotBeClosed() throws Exception {
    ModelReference reference = ModelReference.ofBytes(Fixtures.bytes("doubled.onnx"));
    sent(reference).get().close();
    assertSame(sent(reference).get(), sent(reference).get());
    assertEquals(3, Fixtures.atOne(reference.get()));
  }

  @Test
  void aFileBringsWhatGoesWithItAndAFolderEverything() throws Exception {
    for (String location : new String[] {"digits", "digits/model.onnx"}) {
      Model model = sent(ModelReference.of(Fixtures.path(location).toString())).get();
      assertTrue(model.answer(Fixtures.bytes("digits/seven.png")).contains("seven"));
    }
  }

  @Test
  void overwritingTheFileNeverChangesTheAnswer(@TempDir Path folder) throws Exception {
    Path file = Files.write(folder.resolve("a model%.onnx"), Fixtures.bytes("doubled.onnx"));
    ModelReference loaded = ModelReference.of(file.toUri());
    ModelReference carried = loaded.withBytes().with(Options.DEFAULT.threads(1));
    ModelReference late = loaded.with(Options.DEFAULT.threads(2));
    loaded.get();
    Files.write(file, Fixtures.bytes("tripled.onnx"));

    assertEquals(3, Fixtures.atOne(sent(loaded).get()));
    assertEquals(3, Fixtures.atOne(sent(carried).get()));
    assertTrue(assertThrows(IllegalStateException.class, late::get).getMessage().contains("has changed"));
    assertEquals(4, Fixtures.atOne(ModelReference.of(file.toUri()).get()));
  }

  @Test
  void theCacheDropsTheOldestModelWhichStaysUsable() throws Exception {
    ModelReference reference = ModelReference.ofBytes(Fixtures.bytes("tripled.onnx"));
    Model first = reference.get();
    for (int threads = 1; threads <= 8; threads++) reference.with(Options.DEFAULT.threads(threads)).get();
    assertNotSame(first, reference.get());
    assertEquals(4, Fixtures.atOne(first));
  }

  @Test
  void whatCannotBeReadIsNamed() {
    assertThrows(UncheckedIOException.class, () -> ModelReference.of("nowhere.onnx"));
    assertRefused("nothing here reads other://", () -> ModelReference.of("other:///model"));
    assertRefused("outside", () -> ModelReference.ofFiles(Collections.singletonMap("../x", new byte[1])).get());
  }
}
