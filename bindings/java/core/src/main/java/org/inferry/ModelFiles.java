package org.inferry;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;

/** The files that make up a model, by their paths below its folder. */
abstract class ModelFiles implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String SETTINGS = "inferry.yaml";
  private static final int DEEPEST_FOLDER = 16;

  /** The model's file, or empty if the model is the folder. */
  final String entry;
  final TreeSet<String> names = new TreeSet<>();

  private ModelFiles(String entry) {
    this.entry = entry;
  }

  abstract InputStream open(String name) throws IOException;

  static ModelFiles inMemory(Map<String, byte[]> files, String entry) {
    return new InMemory(files, entry);
  }

  /** All of a folder, or a file with what goes with it. */
  static ModelFiles in(ModelStore store, URI uri) throws IOException {
    String path = uri.getPath();
    boolean isFolder = store.isFolder(uri);
    int nameStart = isFolder ? path.length() : path.lastIndexOf('/') + 1;
    Stored files = new Stored(store, withPath(uri, path.substring(0, nameStart)), path.substring(nameStart));
    if (isFolder) {
      files.add("", 0);
      return files;
    }
    TreeSet<String> siblings = new TreeSet<>(store.list(files.folder));
    byte[] settings = siblings.contains(SETTINGS) ? files.read(SETTINGS) : new byte[0];
    for (String name : siblings) {
      if (Native.belongsToModel(Native.utf8(name), Native.utf8(files.entry), settings)) files.add(name, 0);
    }
    return files;
  }

  byte[] read(String name) throws IOException {
    try (InputStream stream = open(name)) {
      return Model.readAll(stream);
    }
  }

  private static URI withPath(URI uri, String path) throws IOException {
    try {
      return new URI(uri.getScheme(), uri.getAuthority(), path, null, null);
    } catch (URISyntaxException problem) {
      throw new IOException(problem);
    }
  }

  private static final class InMemory extends ModelFiles {
    private static final long serialVersionUID = 1;

    private final TreeMap<String, byte[]> files;

    InMemory(Map<String, byte[]> files, String entry) {
      super(entry);
      this.files = new TreeMap<>(files);
      names.addAll(files.keySet());
    }

    @Override
    InputStream open(String name) {
      return new ByteArrayInputStream(files.get(name));
    }

    @Override
    public String toString() {
      return "bytes";
    }
  }

  private static final class Stored extends ModelFiles {
    private static final long serialVersionUID = 1;

    private final ModelStore store;
    private final URI folder;

    Stored(ModelStore store, URI folder, String entry) {
      super(entry);
      this.store = store;
      this.folder = folder;
    }

    @Override
    InputStream open(String name) throws IOException {
      return store.open(uriOf(name));
    }

    @Override
    public String toString() {
      return folder + entry;
    }

    private URI uriOf(String name) throws IOException {
      return withPath(folder, folder.getPath() + (folder.getPath().endsWith("/") ? "" : "/") + name);
    }

    private void add(String name, int depth) throws IOException {
      if (depth > DEEPEST_FOLDER)
        throw new IOException("folders are nested over " + DEEPEST_FOLDER + " deep in " + this);
      if (!store.isFolder(uriOf(name))) {
        names.add(name);
        return;
      }
      for (String child : store.list(uriOf(name))) {
        // Hidden files are checksums and version control, not the model.
        if (!child.startsWith(".")) add(name.isEmpty() ? child : name + "/" + child, depth + 1);
      }
    }
  }
}
