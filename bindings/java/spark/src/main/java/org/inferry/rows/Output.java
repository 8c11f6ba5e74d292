package org.inferry.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import org.inferry.DataType;
import org.inferry.Tensor;

/** A new column. Its cells are boxed values or Strings, or arrays of primitives or Strings. */
public final class Output implements Serializable {
  private static final long serialVersionUID = 1;

  public final String column;
  /** FLOAT, DOUBLE, INT32, INT64, BOOL or STRING. */
  public final DataType type;
  /** How many arrays are around each element. */
  public final int depth;
  final String tensor;
  /** Whether a cell is all the tensor, which then has no axis of rows. */
  final boolean isWhole;

  Output(String column, String tensor, DataType given, int rank, boolean isWhole) {
    this.column = column;
    this.tensor = tensor;
    this.isWhole = isWhole;
    type = columnType(given);
    depth = isWhole ? rank : rank - 1;
  }

  static Output text(String column) {
    return new Output(column, column, DataType.STRING, 0, true);
  }

  /** One cell for each row of a run. */
  Object[] split(Tensor<?> result, int rows) {
    long[] shape = result.shape();
    if (shape.length != depth + (isWhole ? 0 : 1)) throw unfit(shape, "but its column has another rank");
    if (!isWhole && shape[0] != rows) throw unfit(shape, "whose first axis is not the rows. Set whole_outputs");
    Object nested = inColumnType(result).toArray();
    if (isWhole) return new Object[] {nested};
    Object[] cells = new Object[rows];
    for (int row = 0; row < rows; row++) cells[row] = Array.get(nested, row);
    return cells;
  }

  private DataType columnType(DataType given) {
    switch (given) {
      case INT8:
      case UINT8:
      case INT16:
      case UINT16: return DataType.INT32;
      case UINT32:
      case UINT64: return DataType.INT64;
      case HALF:
      case BFLOAT16:
      case LIST:
        throw new UnsupportedOperationException(
            "no column can hold output '" + tensor + "', which is " + given + ". Cast inside the model.");
      default: return given;
    }
  }

  private Tensor<?> inColumnType(Tensor<?> result) {
    DataType given = result.dataType();
    if (given == DataType.STRING) requireText(result);
    if (given == type) return result;
    Object flat = result.reshape(result.numElements()).toArray();
    long mask = given == DataType.UINT8 ? 0xff : given == DataType.UINT16 ? 0xffff : -1;
    if (given == DataType.UINT32) mask = 0xffffffffL;
    Elements wide = new Elements(type, result.numElements());
    for (int i = 0; i < result.numElements(); i++) {
      long value = Array.getLong(flat, i) & mask;
      if (given == DataType.UINT64 && value < 0) throw unfit(result.shape(), "with a value too large for a bigint");
      wide.add(value);
    }
    return Tensor.create(wide.array).reshape(result.shape());
  }

  private void requireText(Tensor<?> strings) {
    try {
      for (byte[] string : strings.reshape(strings.numElements()).copyTo(new byte[strings.numElements()][])) {
        UTF_8.newDecoder().decode(ByteBuffer.wrap(string));
      }
    } catch (CharacterCodingException problem) {
      throw unfit(strings.shape(), "with a string that is not UTF-8");
    }
  }

  private IllegalArgumentException unfit(long[] shape, String how) {
    return new IllegalArgumentException("output '" + tensor + "' has the shape " + Arrays.toString(shape) + ", " + how);
  }
}
