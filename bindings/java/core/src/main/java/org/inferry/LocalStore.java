package org.inferry;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

final class LocalStore implements ModelStore {
  private static final long serialVersionUID = 1;

  @Override
  public boolean accepts(URI uri) {
    return "file".equalsIgnoreCase(uri.getScheme());
  }

  @Override
  public boolean isFolder(URI uri) throws IOException {
    return Files.readAttributes(pathOf(uri), BasicFileAttributes.class).isDirectory();
  }

  @Override
  public List<String> list(URI folder) throws IOException {
    try (Stream<Path> entries = Files.list(pathOf(folder))) {
      return entries.map(entry -> entry.getFileName().toString()).collect(Collectors.toList());
    }
  }

  @Override
  public InputStream open(URI file) throws IOException {
    return Files.newInputStream(pathOf(file));
  }

  private static Path pathOf(URI uri) {
    return Paths.get(uri.getPath());
  }
}
