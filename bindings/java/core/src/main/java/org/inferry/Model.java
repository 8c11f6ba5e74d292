package org.inferry;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * A model of any format, ready to run. Any number of threads may share it. Closing it frees its memory at once, or when
 * the calls in progress return; one that is never closed is freed when it is collected.
 */
public final class Model implements AutoCloseable {
  private final NativeModel engine;
  private final Options options;
  private final boolean isShared;
  private final List<Signature> signatures = new ArrayList<>();
  private final List<String> itemNames = new ArrayList<>();
  private Session defaultSession;

  private Model(LongSupplier load, Options options, boolean isShared) {
    NativeModel.makeRoom();
    long address = load.getAsLong();
    engine = new NativeModel(this, address);
    this.options = options;
    this.isShared = isShared;
    Native.describe(address, signatures);
    for (byte[] name : Native.itemNames(address)) itemNames.add(Native.text(name));
  }

  /** Reads a model's file or folder, with the pipeline of the inferry.yaml there. */
  public static Model load(String path) {
    return load(path, Options.DEFAULT);
  }

  public static Model load(String path, Options options) {
    return load(path, options, false);
  }

  public static Model load(Path path) {
    return load(path.toString());
  }

  public static Model load(Path path, Options options) {
    return load(path.toString(), options);
  }

  /** Reads a model that is one file. */
  public static Model load(byte[] file) {
    return load(file, new byte[0], Options.DEFAULT);
  }

  /** `weights` is the .bin file of an IR model or the .params file of an MXNet one, and is otherwise empty. */
  public static Model load(byte[] graph, byte[] weights, Options options) {
    return new Model(() -> Native.loadBytes(graph, weights, options.words()), options, false);
  }

  /** Reads a model that is one file. The stream is left open. */
  public static Model load(InputStream file) throws IOException {
    return load(readAll(file));
  }

  static Model load(String path, Options options, boolean isShared) {
    return new Model(() -> Native.loadPath(Native.utf8(path), options.words()), options, isShared);
  }

  static byte[] readAll(InputStream stream) throws IOException {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    byte[] block = new byte[1 << 16];
    for (int count = stream.read(block); count >= 0; count = stream.read(block)) all.write(block, 0, count);
    return all.toByteArray();
  }

  public List<Signature> signatures() {
    return Collections.unmodifiableList(signatures);
  }

  /** A session on the default signature, or the only one. */
  public Session session() {
    // A Session is immutable, so threads that race here only make it twice.
    Session session = defaultSession;
    return session != null ? session : (defaultSession = session(""));
  }

  public Session session(String signature) {
    return new Session(this, call(address -> Native.findSignature(address, Native.utf8(signature))));
  }

  /** Runs the default signature: see {@link Session#run}. */
  public Map<String, Tensor<?>> run(Map<String, ?> inputs) {
    return session().run(inputs);
  }

  /** The inputs of the model's pipeline; none if it has no pipeline. */
  public List<String> itemNames() {
    return Collections.unmodifiableList(itemNames);
  }

  /** Runs a pipeline that takes one text, and returns its answer as JSON. */
  public String answer(String text) {
    return answer(Native.utf8(text));
  }

  /** The same for the bytes of a picture's file. */
  public String answer(byte[] item) {
    Map<String, byte[]> items = new LinkedHashMap<>();
    items.put(itemNames.isEmpty() ? "" : itemNames.get(0), item);
    return answer(items);
  }

  /** The same for an item under each of {@link #itemNames}. Texts are UTF-8. */
  public String answer(Map<String, byte[]> items) {
    byte[][] names = items.keySet().stream().map(Native::utf8).toArray(byte[][] ::new);
    return Native.text(call(address -> Native.answer(address, names, items.values().toArray(new byte[0][]))));
  }

  /**
   * Answers many at once, in shared runs where that changes no answer. Each member has an item for each of
   * {@link #itemNames}, in that order. Each result gives that member's JSON, or throws what it would throw alone.
   */
  public List<Supplier<String>> answerAll(List<byte[][]> members) {
    List<byte[]> items = new ArrayList<>();
    for (byte[][] member : members) {
      if (!itemNames.isEmpty() && member.length != itemNames.size()) {
        throw new IllegalArgumentException("the pipeline takes " + itemNames + ", but got " + member.length + " items");
      }
      Collections.addAll(items, member);
    }
    List<Supplier<String>> answers = new ArrayList<>();
    for (Object result : call(address -> Native.answerAll(address, items.toArray(new byte[0][]), options.threads()))) {
      answers.add(() -> {
        if (result instanceof RuntimeException) throw (RuntimeException) result;
        return Native.text((byte[]) result);
      });
    }
    return answers;
  }

  /** Does nothing to a model from {@link ModelReference#get}, which others may be using. */
  @Override
  public void close() {
    if (!isShared) engine.close();
  }

  <T> T call(LongFunction<T> work) {
    long address;
    // Holding the lock keeps this object reachable, and so unfreed, until the call has been counted.
    synchronized (this) {
      address = engine.enter();
    }
    try {
      return work.apply(address);
    } finally {
      engine.exit();
    }
  }
}
