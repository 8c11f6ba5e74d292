package org.inferry;

/** The type of a tensor's elements. Unsigned integers have the bits of the signed Java type of their size. */
public enum DataType {
  // In the order of the engine's ElementType.
  FLOAT(float.class, 4),
  DOUBLE(double.class, 8),
  /** Held as the bits of IEEE binary16. */
  HALF(short.class, 2),
  /** Held as the upper bits of a float. */
  BFLOAT16(short.class, 2),
  INT8(byte.class, 1),
  INT16(short.class, 2),
  INT32(int.class, 4),
  INT64(long.class, 8),
  UINT8(byte.class, 1),
  UINT16(short.class, 2),
  UINT32(int.class, 4),
  UINT64(long.class, 8),
  BOOL(boolean.class, 1),
  /** Each element is any bytes. A String becomes UTF-8. */
  STRING(byte[].class, 0),
  /** A port may be a list of tensors, but Java cannot feed or read one. */
  LIST(void.class, 0);

  private static final DataType[] BY_CODE = values();

  final Class<?> element;
  final int bytes;

  DataType(Class<?> element, int bytes) {
    this.element = element;
    this.bytes = bytes;
  }

  static DataType of(long code) {
    return BY_CODE[(int) code];
  }
}
