package org.inferry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.concurrent.CancellationException;

/** The calls into the engine, and its calls back. Text crosses as bytes, since JNI's own strings are not UTF-8. */
final class Native {
  private static final int CANCELLED = 1;
  private static final int INVALID_ARGUMENT = 3;
  private static final int NOT_FOUND = 5;
  private static final int UNIMPLEMENTED = 12;

  static {
    NativeLibraries.load();
  }

  private Native() {}

  static native long loadPath(byte[] path, byte[][] options);

  static native long loadBytes(byte[] graph, byte[] weights, byte[][] options);

  static native void free(long model);

  static native long weightBytes(long model);

  static native void describe(long model, List<Signature> signatures);

  /** The position of the signature of this name, or of the default one. */
  static native int findSignature(long model, byte[] name);

  /** The pipeline's inputs; none if there is no pipeline. */
  static native byte[][] itemNames(long model);

  /**
   * `layout` has the signature's position, the counts of feeds and of fetches, the length of each of their `names`,
   * and then each feed's type, rank and sizes. The result is such a layout of the outputs alone, and their data.
   */
  static native Object[] run(long model, long[] layout, byte[] names, Object[] data);

  static native boolean keepsRowsApart(long model, long[] layout, byte[] names, Object[] data);

  static native byte[] answer(long model, byte[][] names, byte[][] items);

  /** `items` has, for each member in turn, one for each of itemNames(). A result is JSON or a RuntimeException. */
  static native Object[] answerAll(long model, byte[][] items, int threads);

  static native boolean belongsToModel(byte[] sibling, byte[] modelFile, byte[] settings);

  static byte[] utf8(String text) {
    return text.getBytes(UTF_8);
  }

  static String text(byte[] utf8) {
    return new String(utf8, UTF_8);
  }

  // The engine calls the rest.

  private static RuntimeException error(int status, byte[] message) {
    switch (status) {
      case CANCELLED: return new CancellationException(text(message));
      case INVALID_ARGUMENT:
      case NOT_FOUND: return new IllegalArgumentException(text(message));
      case UNIMPLEMENTED: return new UnsupportedOperationException(text(message));
      default: return new InferryException(text(message));
    }
  }

  private static boolean isInterrupted() {
    return Thread.currentThread().isInterrupted();
  }

  private static void addSignature(List<Signature> signatures, byte[] name) {
    signatures.add(new Signature(text(name)));
  }

  private static void addPort(List<Signature> signatures, boolean isInput, byte[] name, int type, long[] shape) {
    Signature last = signatures.get(signatures.size() - 1);
    (isInput ? last.inputs : last.outputs).add(new Port(text(name), DataType.of(type), shape));
  }
}
