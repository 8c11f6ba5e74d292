package org.inferry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Locale;

/** Unpacks the jar's native libraries, and loads them. */
final class NativeLibraries {
  private NativeLibraries() {}

  /** A JVM lets only one class loader have a library's file, so each unpacks its own. */
  static void load() {
    String platform = (System.getProperty("os.name") + "-" + System.getProperty("os.arch")).toLowerCase(Locale.ROOT);
    Path parent = Paths.get(System.getProperty("inferry.tmpdir", System.getProperty("java.io.tmpdir")));
    try (BufferedReader index = new BufferedReader(new InputStreamReader(open(platform, "index"), UTF_8))) {
      Path folder = Files.createTempDirectory(parent, "inferry-").toAbsolutePath();
      folder.toFile().deleteOnExit();
      for (String name = index.readLine(); name != null; name = index.readLine()) {
        Path file = folder.resolve(name);
        file.toFile().deleteOnExit();
        if (name.endsWith("/")) {
          Files.createDirectory(file);
          continue;
        }
        try (InputStream content = open(platform, name)) {
          Files.copy(content, file);
        }
      }
      System.load(folder.resolve("libinferry_jni.so").toString());
    } catch (IOException | UnsatisfiedLinkError problem) {
      Error error = new UnsatisfiedLinkError("inferry's native library cannot be loaded from " + parent + ": " + problem
          + ". The property inferry.tmpdir names another folder, which must be writable and allow programs.");
      error.initCause(problem);
      throw error;
    }
  }

  private static InputStream open(String platform, String name) {
    InputStream stream = NativeLibraries.class.getResourceAsStream("natives/" + platform + "/" + name);
    if (stream == null) throw new UnsupportedOperationException("this jar has no native library for " + platform);
    return stream;
  }
}
