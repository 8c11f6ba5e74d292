package org.inferry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Array;
import java.util.Arrays;

/** Moves elements between arrays of any rank and flat ones. A string is a String or a byte[] in the former. */
final class NestedArrays {
  private NestedArrays() {}

  /** Bytes count as strings, as they do in TensorFlow. */
  static DataType usualType(Object value) {
    Class<?> leaf = leafOf(value);
    if (leaf == float.class) return DataType.FLOAT;
    if (leaf == int.class) return DataType.INT32;
    if (leaf == long.class) return DataType.INT64;
    if (leaf == double.class) return DataType.DOUBLE;
    if (leaf == boolean.class) return DataType.BOOL;
    if (leaf == short.class) return DataType.INT16;
    if (leaf == String.class || (leaf == byte.class && value.getClass().isArray())) return DataType.STRING;
    if (leaf == byte.class) return DataType.INT8;
    throw new IllegalArgumentException("a tensor cannot be made of " + value.getClass().getTypeName()
        + ". Pass a number, a string, or an array of primitives or strings.");
  }

  static boolean canHold(Object value, DataType type) {
    return type == DataType.STRING ? usualType(value) == type : leafOf(value) == type.element;
  }

  /** The sizes of the first items. Those below an empty array are 0. */
  static long[] shapeOf(Object value, DataType type) {
    if (!canHold(value, type)) {
      throw new IllegalArgumentException(value.getClass().getTypeName() + " cannot hold " + type + " elements");
    }
    int rank = type == DataType.STRING && leafOf(value) == byte.class ? -1 : 0;
    for (Class<?> level = value.getClass(); level.isArray(); level = level.getComponentType()) rank++;
    long[] shape = new long[rank];
    for (int axis = 0; axis < rank && value != null; axis++) {
      shape[axis] = Array.getLength(value);
      value = axis + 1 < rank && shape[axis] > 0 ? ((Object[]) value)[0] : null;
    }
    return shape;
  }

  static Object flatten(Object value, DataType type, long[] shape) {
    Object flat = Array.newInstance(type.element, count(shape));
    if (shape.length == 0) {
      Array.set(flat, 0, type == DataType.STRING ? bytesOf(value) : value);
    } else {
      walk(value, shape, 0, 0, flat, true);
    }
    return flat;
  }

  static void unflatten(Object flat, DataType type, long[] shape, Object target) {
    long[] offered = shapeOf(target, type);
    boolean bothEmpty = offered.length == shape.length && count(offered) == 0 && count(shape) == 0;
    if (!target.getClass().isArray() || shape.length == 0 || !(bothEmpty || Arrays.equals(offered, shape))) {
      throw new IllegalArgumentException("a tensor of shape " + Arrays.toString(shape)
          + " cannot be copied to an array of shape " + Arrays.toString(offered));
    }
    if (!bothEmpty) walk(target, shape, 0, 0, flat, false);
  }

  static int count(long[] shape) {
    long count = 1;
    for (long size : shape) {
      if (size < 0) throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has a negative size");
      count = Math.min(count * Math.min(size, Integer.MAX_VALUE), Integer.MAX_VALUE);
    }
    if (count == Integer.MAX_VALUE) {
      throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " is too large for a Java array");
    }
    return (int) count;
  }

  private static Class<?> leafOf(Object value) {
    if (value == null) throw new IllegalArgumentException("a tensor cannot be made of null");
    if (value instanceof Float) return float.class;
    if (value instanceof Integer) return int.class;
    if (value instanceof Long) return long.class;
    if (value instanceof Double) return double.class;
    if (value instanceof Boolean) return boolean.class;
    if (value instanceof Short) return short.class;
    if (value instanceof Byte) return byte.class;
    Class<?> leaf = value.getClass();
    while (leaf.isArray()) leaf = leaf.getComponentType();
    return leaf;
  }

  private static byte[] bytesOf(Object string) {
    if (string == null) throw new IllegalArgumentException("a tensor cannot hold a null string");
    return string instanceof String ? ((String) string).getBytes(UTF_8) : ((byte[]) string).clone();
  }

  /** Copies `nested`, which is at `axis`, to or from `flat` at `offset`, and returns the offset after it. */
  private static int walk(Object nested, long[] shape, int axis, int offset, Object flat, boolean toFlat) {
    int length = nested == null ? -1 : Array.getLength(nested);
    if (length != shape[axis]) {
      throw new IllegalArgumentException("the array is ragged: on axis " + axis + " it has "
          + (nested == null ? "a null" : "rows of " + shape[axis] + " and of " + length) + ". Pad them to one length.");
    }
    if (axis + 1 < shape.length) {
      for (Object item : (Object[]) nested) offset = walk(item, shape, axis + 1, offset, flat, toFlat);
      return offset;
    }
    if (flat instanceof byte[][]) {
      copyStrings((Object[]) nested, (byte[][]) flat, offset, toFlat);
    } else if (toFlat) {
      System.arraycopy(nested, 0, flat, offset, length);
    } else {
      System.arraycopy(flat, offset, nested, 0, length);
    }
    return offset + length;
  }

  private static void copyStrings(Object[] row, byte[][] flat, int offset, boolean toFlat) {
    for (int i = 0; i < row.length; i++) {
      if (toFlat) {
        flat[offset + i] = bytesOf(row[i]);
      } else {
        row[i] = row instanceof String[] ? new String(flat[offset + i], UTF_8) : flat[offset + i].clone();
      }
    }
  }
}
