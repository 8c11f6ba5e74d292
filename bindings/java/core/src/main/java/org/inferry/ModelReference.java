package org.inferry;

import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/**
 * A model that can be sent to other JVMs, each of which loads it once. It stands for the content that the model had
 * when the reference was made, and never gives any other.
 */
public final class ModelReference implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MOST_CACHED = Integer.getInteger("inferry.cachedModels", 8);
  /** By content and options, the least recently used first. A model that is dropped is freed when it is collected. */
  private static final Map<String, Slot> CACHE = new LinkedHashMap<>(16, 0.75f, true);

  private final ModelFiles files;
  private final Content content;
  private final Options options;

  private ModelReference(ModelFiles files, Content content, Options options) {
    this.files = files;
    this.content = content;
    this.options = options;
  }

  /** `location` is a local path, or a URI of a file or folder that every JVM can read. */
  public static ModelReference of(String location) {
    return of(location.matches("[A-Za-z][A-Za-z0-9+.-]*:/.*") ? URI.create(location) : Paths.get(location).toUri());
  }

  public static ModelReference of(URI uri) {
    if (new LocalStore().accepts(uri)) return of(uri, new LocalStore());
    for (ModelStore store : ServiceLoader.load(ModelStore.class)) {
      if (store.accepts(uri)) return of(uri, store);
    }
    throw new IllegalArgumentException(
        "nothing here reads " + uri + ". For Hadoop's file systems, add the inferry-hadoop jar.");
  }

  public static ModelReference of(URI uri, ModelStore store) {
    try {
      return pin(ModelFiles.in(store, uri));
    } catch (IOException problem) {
      throw unreadable(uri, problem);
    }
  }

  /** A model that is one file, which travels with the reference. */
  public static ModelReference ofBytes(byte[] file) {
    return pin(ModelFiles.inMemory(Collections.singletonMap("model", file), "model"));
  }

  /** A model's folder, by the paths of its files, such as "variables/variables.index". They travel likewise. */
  public static ModelReference ofFiles(Map<String, byte[]> files) {
    return pin(ModelFiles.inMemory(files, ""));
  }

  public ModelReference with(Options options) {
    return new ModelReference(files, content, options);
  }

  /** The size of the model's files, in bytes. */
  public long size() {
    return content.size;
  }

  /** A reference that carries the files, for JVMs that cannot read them where they are. */
  public ModelReference withBytes() {
    Map<String, byte[]> bytes = new HashMap<>();
    try {
      for (String name : files.names) bytes.put(name, files.read(name));
    } catch (IOException problem) {
      throw unreadable(files, problem);
    }
    ModelReference copy = pin(ModelFiles.inMemory(bytes, files.entry));
    requireUnchanged(copy.content);
    return copy.with(options);
  }

  /** This JVM's model, loaded at the first call. Throws IllegalStateException if the files have changed before that. */
  public Model get() {
    Slot slot;
    synchronized (CACHE) {
      slot = CACHE.computeIfAbsent(content.digest + options, key -> new Slot());
      if (CACHE.size() > MOST_CACHED) CACHE.remove(CACHE.keySet().iterator().next());
    }
    synchronized (slot) {
      try {
        if (slot.model == null) slot.model = load();
      } catch (IOException problem) {
        throw unreadable(files, problem);
      }
      return slot.model;
    }
  }

  @Override
  public String toString() {
    return files + " (" + content.digest + ")";
  }

  private static ModelReference pin(ModelFiles files) {
    try {
      return new ModelReference(files, contentOf(files, null), Options.DEFAULT);
    } catch (IOException problem) {
      throw unreadable(files, problem);
    }
  }

  private Model load() throws IOException {
    Path folder = Files.createTempDirectory("inferry-model-");
    try {
      requireUnchanged(contentOf(files, folder));
      return Model.load(folder.resolve(files.entry).toString(), options, true);
    } finally {
      try (Stream<Path> copies = Files.walk(folder)) {
        copies.sorted(Comparator.reverseOrder()).forEach(copy -> copy.toFile().delete());
      }
    }
  }

  private void requireUnchanged(Content present) {
    if (present.digest.equals(content.digest)) return;
    throw new IllegalStateException("the model at " + files + " has changed since this reference was made."
        + " Make a new reference, or publish each version under a new name.");
  }

  /** Reads every file, and keeps a copy in `folder` unless that is null. */
  private static Content contentOf(ModelFiles files, Path folder) throws IOException {
    MessageDigest all = sha256();
    all.update(Native.utf8(files.entry + '\0'));
    byte[] block = new byte[1 << 16];
    long size = 0;
    for (String name : files.names) {
      MessageDigest one = sha256();
      try (InputStream stream = new DigestInputStream(files.open(name), one)) {
        if (folder != null) size += Files.copy(stream, placeFor(name, folder));
        for (int count = stream.read(block); count >= 0; count = stream.read(block)) size += count;
      }
      all.update(Native.utf8(name + '\0'));
      all.update(one.digest());
    }
    return new Content(Base64.getUrlEncoder().withoutPadding().encodeToString(all.digest()), size);
  }

  private static Path placeFor(String name, Path folder) throws IOException {
    Path place = folder.resolve(name).normalize();
    if (!place.startsWith(folder)) throw new IllegalArgumentException("'" + name + "' is outside the model's folder");
    Files.createDirectories(place.getParent());
    return place;
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException impossible) {
      throw new AssertionError(impossible);
    }
  }

  private static UncheckedIOException unreadable(Object model, IOException problem) {
    return new UncheckedIOException("the model at " + model + " cannot be read: " + problem, problem);
  }

  private static final class Content implements Serializable {
    private static final long serialVersionUID = 1;

    final String digest;
    final long size;

    Content(String digest, long size) {
      this.digest = digest;
      this.size = size;
    }
  }

  private static final class Slot {
    Model model;
  }
}
