package org.inferry.rows;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.inferry.DataType;
import org.inferry.Port;

/** Turns a column's cells, or a constant, into what one of the model's inputs takes. */
final class Input implements Serializable {
  private static final long serialVersionUID = 1;

  final String name;
  private final DataType type;
  /** Null if the rank is open. */
  private final long[] declared;

  Input(Port port) {
    this(port.name(), port.dataType(), port.shape());
  }

  private Input(String name, DataType type, long[] declared) {
    this.name = name;
    this.type = type;
    this.declared = declared;
  }

  /** For a tensor outside the signature, such as a placeholder with a default. The value has to suggest the type. */
  static Input undeclared(String name, Object constant) {
    Object value = parsed(constant);
    if (value instanceof Boolean) return new Input(name, DataType.BOOL, null);
    if (value instanceof String) return new Input(name, DataType.STRING, null);
    if (value instanceof Long) return new Input(name, DataType.INT64, null);
    boolean isInteger = value instanceof Integer || (value instanceof BigDecimal && ((BigDecimal) value).scale() == 0);
    return new Input(name, isInteger ? DataType.INT32 : DataType.FLOAT, null);
  }

  Feed fromConstant(Object value) {
    return read(type == DataType.STRING ? value : parsed(value), false);
  }

  Feed fromCell(Object cell) {
    return read(cell, true);
  }

  /** Whether the model leaves the count of rows open. */
  boolean takesManyRows() {
    return declared == null || declared.length == 0 || declared[0] < 0;
  }

  /** A made-up row of the column. Open sizes are over 1, which tells them from the batch's in the outputs. */
  Feed sample(Source source, boolean isLarge) {
    if (source.kind == (type == DataType.STRING ? Source.Kind.NUMBER : Source.Kind.TEXT)) {
      String given = source.kind == Source.Kind.TEXT ? "strings" : "numbers";
      throw new IllegalArgumentException("input '" + name + "' takes " + type + ", but its column has " + given);
    }
    int depth = source.depth + (source.kind == Source.Kind.BINARY && type != DataType.STRING ? 1 : 0);
    if (source.kind == Source.Kind.UNKNOWN) depth = declared == null ? 1 : Math.max(0, declared.length - 1);
    long[] shape = declared == null ? new long[depth + 1] : declared.clone();
    boolean isBatch = shape.length > depth;
    for (int axis = 0, large = isLarge ? 2 : 0; axis < shape.length; axis++) {
      if (declared == null || shape[axis] < 0) shape[axis] = axis == 0 && isBatch ? 1 : large-- > 0 ? 128 : 2;
    }
    int count = Math.toIntExact(product(shape));
    Elements elements = new Elements(type, count);
    // One integer for a row is most often its length.
    int filler = shape.length == 1 && (type == DataType.INT32 || type == DataType.INT64) ? 2 : 1;
    for (int i = 0; i < count; i++) elements.add(type == DataType.STRING ? (Object) "" : filler);
    return new Feed(type, shape, elements.array, isBatch && shape[0] == 1);
  }

  private Feed read(Object value, boolean isCell) {
    try {
      long[] own = shapeOf(value);
      requireShape(value, own, 0);
      Elements elements = new Elements(type, Math.toIntExact(product(own)));
      flatten(value, own.length, elements);
      long[] batch = asBatch(own, isCell);
      return new Feed(type, batch == null ? own : batch, elements.array, batch != null);
    } catch (IllegalArgumentException | ArithmeticException problem) {
      throw new IllegalArgumentException("input '" + name + "': " + problem.getMessage(), problem);
    }
  }

  /** The shape as a batch of one row, or null if the value goes in as it is. */
  private long[] asBatch(long[] own, boolean isCell) {
    if (declared == null ? !isCell : own.length >= declared.length) return null;
    long[] row = declared != null && own.length + 1 < declared.length ? widened(own) : own;
    long[] batch = new long[row.length + 1];
    batch[0] = 1;
    System.arraycopy(row, 0, batch, 1, row.length);
    return batch;
  }

  /** A number or a flat array takes the row's fixed shape, and an empty array the axes that it cannot show. */
  private long[] widened(long[] own) {
    long[] row = Arrays.copyOfRange(declared, 1, declared.length);
    long count = product(own);
    if (count == 0) {
      for (int axis = 0; axis < row.length; axis++) row[axis] = axis < own.length ? own[axis] : Math.max(row[axis], 0);
      return row;
    }
    if (own.length <= 1 && Arrays.stream(row).allMatch(size -> size >= 0) && product(row) == count) return row;
    throw new IllegalArgumentException(
        "a row has the shape " + Arrays.toString(row) + ", but this one has " + Arrays.toString(own));
  }

  private long[] shapeOf(Object value) {
    long[] shape = {};
    for (List<?> items = itemsOf(value); items != null; items = items.isEmpty() ? null : itemsOf(items.get(0))) {
      shape = Arrays.copyOf(shape, shape.length + 1);
      shape[shape.length - 1] = items.size();
    }
    return shape;
  }

  private void requireShape(Object value, long[] shape, int axis) {
    if (axis == shape.length) return;
    List<?> items = itemsOf(value);
    if (items == null || items.size() != shape[axis]) {
      throw new IllegalArgumentException("the array is ragged: beside an array of " + shape[axis] + " it has "
          + Cells.describe(value) + ". Pad them to one length.");
    }
    for (int i = 0; axis + 1 < shape.length && i < items.size(); i++) requireShape(items.get(i), shape, axis + 1);
  }

  private void flatten(Object value, int depth, Elements elements) {
    if (depth == 0) {
      elements.add(value);
    } else if (value instanceof double[]) {
      elements.addAll((double[]) value);
    } else if (depth == 1) {
      elements.addAll(itemsOf(value));
    } else {
      for (Object item : itemsOf(value)) flatten(item, depth - 1, elements);
    }
  }

  private List<?> itemsOf(Object value) {
    return value instanceof byte[] && type == DataType.STRING ? null : Cells.itemsOf(value);
  }

  /** SQL's options are all text. */
  private static Object parsed(Object constant) {
    if (!(constant instanceof String)) return constant;
    String text = (String) constant;
    if (text.matches("(?i)true|false")) return Boolean.valueOf(text);
    return text.matches("[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d{1,3})?") ? new BigDecimal(text) : text;
  }

  private static long product(long[] sizes) {
    long product = 1;
    for (long size : sizes) product = Math.multiplyExact(product, size);
    return product;
  }
}
