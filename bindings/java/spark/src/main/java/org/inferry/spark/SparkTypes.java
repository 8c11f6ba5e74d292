package org.inferry.spark;

import java.util.AbstractList;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.inferry.rows.Output;
import org.inferry.rows.Source;
import scala.collection.Seq;

/** Between Spark's types and values and those of a plan. */
final class SparkTypes {
  private SparkTypes() {}

  static Source sourceOf(String input, DataType column) {
    int depth = 0;
    DataType element = column;
    for (; element instanceof ArrayType; depth++) element = ((ArrayType) element).elementType();
    if (isMlLinearAlgebra(element) && element.typeName().equals("vector")) {
      return new Source(input, Source.Kind.NUMBER, depth + 1);
    }
    if (element instanceof NumericType || element instanceof BooleanType) {
      return new Source(input, Source.Kind.NUMBER, depth);
    }
    if (element instanceof StringType) return new Source(input, Source.Kind.TEXT, depth);
    if (element instanceof BinaryType) return new Source(input, Source.Kind.BINARY, depth);
    if (element instanceof NullType) return new Source(input, Source.Kind.UNKNOWN, depth);
    throw Source.unfit(input, column.simpleString());
  }

  static StructType withColumns(StructType schema, List<Output> columns) {
    for (Output column : columns) schema = schema.add(column.column, typeOf(column));
    return schema;
  }

  static DataType typeOf(Output column) {
    DataType type = elementOf(column);
    for (int level = 0; level < column.depth; level++) type = DataTypes.createArrayType(type, false);
    return type;
  }

  static Object[] cellsOf(Row row) {
    Object[] cells = new Object[row.length()];
    for (int i = 0; i < cells.length; i++) cells[i] = toCell(row.get(i));
    return cells;
  }

  static Object toCell(Object value) {
    if (value == null || value instanceof Number || value instanceof String) return value;
    if (value instanceof Seq) return listOf((Seq<?>) value);
    if (!isMlLinearAlgebra(value)) return value;
    try {
      return value.getClass().getMethod("toArray").invoke(value);
    } catch (ReflectiveOperationException problem) {
      throw new IllegalStateException(problem);
    }
  }

  /** By name, since a job need not have MLlib, whose two packages each have their own vectors. */
  private static boolean isMlLinearAlgebra(Object value) {
    String name = value.getClass().getName();
    return name.startsWith("org.apache.spark.ml.linalg.") || name.startsWith("org.apache.spark.mllib.linalg.");
  }

  /** Spark's own sequences are arrays inside. */
  private static List<Object> listOf(Seq<?> items) {
    int size = items.length();
    return new AbstractList<Object>() {
      @Override
      public Object get(int index) {
        return toCell(items.apply(index));
      }

      @Override
      public int size() {
        return size;
      }
    };
  }

  private static DataType elementOf(Output column) {
    switch (column.type) {
      case FLOAT: return DataTypes.FloatType;
      case DOUBLE: return DataTypes.DoubleType;
      case INT32: return DataTypes.IntegerType;
      case INT64: return DataTypes.LongType;
      case BOOL: return DataTypes.BooleanType;
      default: return DataTypes.StringType;
    }
  }
}
