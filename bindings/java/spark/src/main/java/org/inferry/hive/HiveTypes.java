package org.inferry.hive;

import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorUtils.getPrimitiveGrouping;

import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.serde2.objectinspector.ListObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorUtils;
import org.inferry.rows.Cells;
import org.inferry.rows.Output;
import org.inferry.rows.Source;

/** Between Hive's inspectors and values and those of a plan. */
final class HiveTypes {
  private HiveTypes() {}

  static Source sourceOf(String input, ObjectInspector column) {
    int depth = 0;
    ObjectInspector element = column;
    for (; element instanceof ListObjectInspector; depth++) {
      element = ((ListObjectInspector) element).getListElementObjectInspector();
    }
    Source.Kind kind = kindOf(element);
    if (kind == null) throw Source.unfit(input, column.getTypeName());
    return new Source(input, kind, depth);
  }

  /** Null for a type that feeds nothing. */
  static Source.Kind kindOf(ObjectInspector element) {
    if (!(element instanceof PrimitiveObjectInspector)) return null;
    switch (getPrimitiveGrouping(((PrimitiveObjectInspector) element).getPrimitiveCategory())) {
      case NUMERIC_GROUP:
      case BOOLEAN_GROUP: return Source.Kind.NUMBER;
      case STRING_GROUP: return Source.Kind.TEXT;
      case BINARY_GROUP: return Source.Kind.BINARY;
      case VOID_GROUP: return Source.Kind.UNKNOWN;
      default: return null;
    }
  }

  static Object toCell(Object value, ObjectInspector inspector) {
    if (value == null) return null;
    if (inspector instanceof ListObjectInspector) {
      ListObjectInspector list = (ListObjectInspector) inspector;
      List<?> items = list.getList(value);
      if (items == null) return null;
      List<Object> cells = new ArrayList<>(items.size());
      for (Object item : items) cells.add(toCell(item, list.getListElementObjectInspector()));
      return cells;
    }
    PrimitiveObjectInspector primitive = (PrimitiveObjectInspector) inspector;
    Source.Kind kind = kindOf(primitive);
    if (kind == Source.Kind.UNKNOWN) return null;
    if (kind == Source.Kind.TEXT) return PrimitiveObjectInspectorUtils.getString(value, primitive);
    Object cell = primitive.getPrimitiveJavaObject(value);
    return cell instanceof HiveDecimal ? ((HiveDecimal) cell).bigDecimalValue() : cell;
  }

  /** The one column's type, or a struct of several. */
  static ObjectInspector inspectorOf(List<Output> columns) {
    List<String> names = new ArrayList<>();
    List<ObjectInspector> fields = new ArrayList<>();
    for (Output column : columns) {
      ObjectInspector field = elementOf(column);
      for (int level = 0; level < column.depth; level++) {
        field = ObjectInspectorFactory.getStandardListObjectInspector(field);
      }
      names.add(column.column);
      fields.add(field);
    }
    return fields.size() == 1 ? fields.get(0) : ObjectInspectorFactory.getStandardStructObjectInspector(names, fields);
  }

  /** Hive's standard inspectors read lists, for arrays and for structs. */
  static Object fromCell(Object cell) {
    List<?> items = Cells.itemsOf(cell);
    if (items == null) return cell;
    List<Object> values = new ArrayList<>(items.size());
    for (Object item : items) values.add(fromCell(item));
    return values;
  }

  private static ObjectInspector elementOf(Output column) {
    switch (column.type) {
      case FLOAT: return PrimitiveObjectInspectorFactory.javaFloatObjectInspector;
      case DOUBLE: return PrimitiveObjectInspectorFactory.javaDoubleObjectInspector;
      case INT32: return PrimitiveObjectInspectorFactory.javaIntObjectInspector;
      case INT64: return PrimitiveObjectInspectorFactory.javaLongObjectInspector;
      case BOOL: return PrimitiveObjectInspectorFactory.javaBooleanObjectInspector;
      default: return PrimitiveObjectInspectorFactory.javaStringObjectInspector;
    }
  }
}
