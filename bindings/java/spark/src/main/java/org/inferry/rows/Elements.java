package org.inferry.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.util.List;
import org.inferry.DataType;

/** Fills a flat array of an input's type. A number becomes an integer only if it is exactly that integer. */
final class Elements {
  private final DataType type;
  final Object array;
  private int next;

  Elements(DataType type, int count) {
    this.type = type;
    array = newArray(type, count);
  }

  void addAll(List<?> values) {
    for (int i = 0; i < values.size(); i++) add(values.get(i));
  }

  void addAll(double[] values) {
    if (type != DataType.FLOAT) {
      for (double value : values) add(value);
      return;
    }
    for (double value : values) ((float[]) array)[next++] = (float) value;
  }

  void add(Object value) {
    switch (type) {
      case FLOAT: ((float[]) array)[next++] = number(value).floatValue(); break;
      case DOUBLE: ((double[]) array)[next++] = number(value).doubleValue(); break;
      case INT8: ((byte[]) array)[next++] = (byte) integer(value, Byte.MIN_VALUE, Byte.MAX_VALUE); break;
      case UINT8: ((byte[]) array)[next++] = (byte) integer(value, 0, 0xff); break;
      case INT16: ((short[]) array)[next++] = (short) integer(value, Short.MIN_VALUE, Short.MAX_VALUE); break;
      case UINT16: ((short[]) array)[next++] = (short) integer(value, 0, 0xffff); break;
      case INT32: ((int[]) array)[next++] = (int) integer(value, Integer.MIN_VALUE, Integer.MAX_VALUE); break;
      case UINT32: ((int[]) array)[next++] = (int) integer(value, 0, 0xffffffffL); break;
      case INT64: ((long[]) array)[next++] = integer(value, Long.MIN_VALUE, Long.MAX_VALUE); break;
      case UINT64: ((long[]) array)[next++] = integer(value, 0, Long.MAX_VALUE); break;
      case BOOL: ((boolean[]) array)[next++] = integer(value, 0, 1) == 1; break;
      default: ((byte[][]) array)[next++] = bytesOf(value);
    }
  }

  static byte[] bytesOf(Object value) {
    if (value instanceof byte[]) return (byte[]) value;
    if (value instanceof String) return ((String) value).getBytes(UTF_8);
    throw unfit(value, "a string or binary");
  }

  private static Object newArray(DataType type, int count) {
    switch (type) {
      case FLOAT: return new float[count];
      case DOUBLE: return new double[count];
      case INT8:
      case UINT8: return new byte[count];
      case INT16:
      case UINT16: return new short[count];
      case INT32:
      case UINT32: return new int[count];
      case INT64:
      case UINT64: return new long[count];
      case BOOL: return new boolean[count];
      case STRING: return new byte[count][];
      default: throw new UnsupportedOperationException("no column can feed " + type + ". Cast inside the model.");
    }
  }

  private static Number number(Object value) {
    if (value instanceof Number) return (Number) value;
    if (value instanceof Boolean) return (Boolean) value ? 1 : 0;
    throw unfit(value, "a number");
  }

  private long integer(Object value, long least, long most) {
    Number number = number(value);
    long whole = number.longValue();
    if (whole < least || whole > most || !isExactly(number, whole)) throw unfit(value, "of type " + type);
    return whole;
  }

  private static boolean isExactly(Number number, long whole) {
    if (number instanceof Integer || number instanceof Long) return true;
    if (number instanceof BigDecimal) return ((BigDecimal) number).compareTo(BigDecimal.valueOf(whole)) == 0;
    return number.doubleValue() == whole && whole != Long.MAX_VALUE;
  }

  private static IllegalArgumentException unfit(Object value, String wanted) {
    return new IllegalArgumentException(Cells.describe(value) + " is not " + wanted);
  }
}
