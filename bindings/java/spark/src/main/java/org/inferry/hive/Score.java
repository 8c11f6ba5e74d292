package org.inferry.hive;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.ql.exec.Description;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.serde2.objectinspector.ConstantObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.MapObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.inferry.Model;
import org.inferry.hadoop.HadoopStore;
import org.inferry.rows.Plan;
import org.inferry.rows.Request;
import org.inferry.rows.Serialized;
import org.inferry.rows.Source;
import org.inferry.spark.ActiveSession;

/** Scores one row at a time from HiveQL. */
@Description(name = "score", value = Score.USAGE)
public final class Score extends GenericUDF {
  static final String USAGE = "_FUNC_('MODEL', VALUE or 'INPUT', VALUE, ... [, map('OPTION', 'VALUE', ...)])";

  // These two go to the tasks in the query's plan, so that all get the content that it was compiled with.
  private String pinnedLocation;
  private byte[] pinnedReference;

  /** What this is a copy of, if anything. */
  private transient Score original;
  private transient Model model;
  private transient Plan plan;
  /** The arguments that are columns, by position. */
  private transient Map<Integer, ObjectInspector> columns;

  @Override
  public ObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
    try {
      prepare(arguments);
    } catch (RuntimeException problem) {
      UDFArgumentException refusal = new UDFArgumentException(problem.getMessage());
      refusal.initCause(problem);
      throw refusal;
    }
    return HiveTypes.inspectorOf(plan.columns());
  }

  @Override
  public Object evaluate(DeferredObject[] arguments) throws HiveException {
    List<Object> row = new ArrayList<>();
    for (Map.Entry<Integer, ObjectInspector> column : columns.entrySet()) {
      row.add(HiveTypes.toCell(arguments[column.getKey()].get(), column.getValue()));
    }
    try {
      Object[] cells = plan.scoreOne(model, row.toArray());
      return HiveTypes.fromCell(cells.length == 1 ? cells[0] : cells);
    } catch (IllegalArgumentException problem) {
      throw new HiveException(problem.getMessage(), problem);
    }
  }

  @Override
  public void copyToNewInstance(Object copy) throws UDFArgumentException {
    super.copyToNewInstance(copy);
    ((Score) copy).original = this;
    ((Score) copy).takePinOf(this);
  }

  @Override
  public String getDisplayString(String[] children) {
    return getStandardDisplayString("score", children);
  }

  private void prepare(ObjectInspector[] arguments) {
    int end = arguments.length;
    Request request = new Request();
    if (end > 0 && arguments[end - 1] instanceof MapObjectInspector) readOptions(arguments[--end], request);
    if (end != 2 && (end < 3 || end % 2 == 0)) throw misused("an input lacks its name or its value");
    String location = constantText(arguments[0], "the model's path");
    if (!location.equals(pinnedLocation)) pin(location);
    model = Serialized.read(pinnedReference).with(request.loadOptions().forCores(1)).get();

    Map<Integer, ObjectInspector> fed = new LinkedHashMap<>();
    List<Source> sources = new ArrayList<>();
    for (int at = end == 2 ? 1 : 2; at < end; at += 2) {
      String input = end == 2 ? request.onlyOpenInput(model) : constantText(arguments[at - 1], "an input's name");
      // An input of open rank takes a literal number as a scalar, not as a row.
      Object literal =
          end > 3 && HiveTypes.kindOf(arguments[at]) == Source.Kind.NUMBER ? constant(arguments[at]) : null;
      if (literal != null) {
        request.constant(input, HiveTypes.toCell(literal, arguments[at]));
        continue;
      }
      sources.add(HiveTypes.sourceOf(input, arguments[at]));
      fed.put(at, arguments[at]);
    }
    columns = fed;
    plan = Plan.of(request, model, sources, Collections::emptyList);
  }

  private void pin(String location) {
    Configuration ofSpark = sparkConfiguration();
    pinnedReference =
        Serialized.write(HadoopStore.reference(location, ofSpark != null ? ofSpark : hiveConfiguration()));
    pinnedLocation = location;
    // Spark 4 initializes a copy, yet sends the original to the tasks. Hive's original outlives the query.
    if (ofSpark != null && original != null) original.takePinOf(this);
  }

  private void takePinOf(Score other) {
    pinnedLocation = other.pinnedLocation;
    pinnedReference = other.pinnedReference;
  }

  private static void readOptions(ObjectInspector argument, Request request) {
    MapObjectInspector map = (MapObjectInspector) argument;
    Object options = constant(argument);
    if (options == null) throw misused("the options must be a constant map");
    map.getMap(options).forEach((name, value) -> {
      request.option(String.valueOf(HiveTypes.toCell(name, map.getMapKeyObjectInspector())),
          String.valueOf(HiveTypes.toCell(value, map.getMapValueObjectInspector())));
    });
  }

  private static Object constant(ObjectInspector argument) {
    return argument instanceof ConstantObjectInspector ? ((ConstantObjectInspector) argument).getWritableConstantValue()
                                                       : null;
  }

  private static String constantText(ObjectInspector argument, String what) {
    Object text = HiveTypes.kindOf(argument) == Source.Kind.TEXT ? constant(argument) : null;
    if (text == null) throw misused(what + " must be a constant string");
    return text.toString();
  }

  private static IllegalArgumentException misused(String how) {
    return new IllegalArgumentException(how + ". Call " + USAGE.replace("_FUNC_", "score"));
  }

  /** Null unless this is Spark's driver. */
  private static Configuration sparkConfiguration() {
    try {
      return ActiveSession.hadoopConfiguration();
    } catch (Exception | NoClassDefFoundError notUnderSpark) {
      return null;
    }
  }

  private static Configuration hiveConfiguration() {
    SessionState hive = SessionState.get();
    return hive == null ? new Configuration() : hive.getConf();
  }
}
