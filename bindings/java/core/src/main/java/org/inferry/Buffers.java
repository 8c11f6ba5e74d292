package org.inferry;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/** Moves elements between buffers and flat arrays. A ByteBuffer holds any type, in the machine's byte order. */
final class Buffers {
  private Buffers() {}

  static DataType usualType(Buffer buffer) {
    if (buffer instanceof FloatBuffer) return DataType.FLOAT;
    if (buffer instanceof IntBuffer) return DataType.INT32;
    if (buffer instanceof LongBuffer) return DataType.INT64;
    if (buffer instanceof DoubleBuffer) return DataType.DOUBLE;
    if (buffer instanceof ShortBuffer) return DataType.INT16;
    throw new IllegalArgumentException("this kind of buffer does not say its element type. Pass a DataType too.");
  }

  /** Throws unless what remains of the buffer is just such a tensor. */
  static void requireFit(Buffer buffer, DataType type, long[] shape) {
    long wanted = (long) NestedArrays.count(shape) * unitsPerElement(buffer, type);
    if (buffer.remaining() != wanted) {
      throw new IllegalArgumentException("a " + type + " tensor of shape " + Arrays.toString(shape) + " needs " + wanted
          + " of the buffer, but " + buffer.remaining() + " remain. Call flip() after filling it.");
    }
  }

  /** Reads what remains, and moves the position past it. */
  static Object read(Buffer buffer, DataType type) {
    Object flat = Array.newInstance(type.element, buffer.remaining() / unitsPerElement(buffer, type));
    Buffer view = viewOf(buffer, type);
    if (flat instanceof float[]) ((FloatBuffer) view).get((float[]) flat);
    if (flat instanceof int[]) ((IntBuffer) view).get((int[]) flat);
    if (flat instanceof long[]) ((LongBuffer) view).get((long[]) flat);
    if (flat instanceof double[]) ((DoubleBuffer) view).get((double[]) flat);
    if (flat instanceof short[]) ((ShortBuffer) view).get((short[]) flat);
    if (flat instanceof byte[]) ((ByteBuffer) view).get((byte[]) flat);
    if (flat instanceof boolean[]) {
      for (int i = 0; view.hasRemaining(); i++) ((boolean[]) flat)[i] = ((ByteBuffer) view).get() != 0;
    }
    buffer.position(buffer.limit());
    return flat;
  }

  static void write(Object flat, DataType type, Buffer buffer) {
    int end = buffer.position() + Array.getLength(flat) * unitsPerElement(buffer, type);
    Buffer view = viewOf(buffer, type);
    if (flat instanceof float[]) ((FloatBuffer) view).put((float[]) flat);
    if (flat instanceof int[]) ((IntBuffer) view).put((int[]) flat);
    if (flat instanceof long[]) ((LongBuffer) view).put((long[]) flat);
    if (flat instanceof double[]) ((DoubleBuffer) view).put((double[]) flat);
    if (flat instanceof short[]) ((ShortBuffer) view).put((short[]) flat);
    if (flat instanceof byte[]) ((ByteBuffer) view).put((byte[]) flat);
    if (flat instanceof boolean[]) {
      for (boolean flag : (boolean[]) flat) ((ByteBuffer) view).put((byte) (flag ? 1 : 0));
    }
    buffer.position(end);
  }

  private static int unitsPerElement(Buffer buffer, DataType type) {
    if (type.bytes == 0 || !(buffer instanceof ByteBuffer || usualType(buffer).element == type.element)) {
      throw new IllegalArgumentException("this buffer cannot hold " + type + " elements");
    }
    if (!(buffer instanceof ByteBuffer)) return 1;
    // Java's buffers start out big-endian whatever is then put in them, so that order says nothing of the content.
    if (type.bytes > 1 && ((ByteBuffer) buffer).order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException(
          "the buffer is not in this machine's byte order. Call order(ByteOrder.nativeOrder()) before filling it.");
    }
    return type.bytes;
  }

  private static Buffer viewOf(Buffer buffer, DataType type) {
    if (!(buffer instanceof ByteBuffer)) return buffer;
    ByteBuffer bytes = (ByteBuffer) buffer;
    if (type.element == float.class) return bytes.asFloatBuffer();
    if (type.element == int.class) return bytes.asIntBuffer();
    if (type.element == long.class) return bytes.asLongBuffer();
    if (type.element == double.class) return bytes.asDoubleBuffer();
    return type.element == short.class ? bytes.asShortBuffer() : bytes;
  }
}
