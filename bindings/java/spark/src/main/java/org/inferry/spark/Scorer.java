package org.inferry.spark;

import static org.apache.spark.sql.functions.col;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.inferry.Model;
import org.inferry.rows.Plan;
import org.inferry.rows.Request;
import org.inferry.rows.Source;

/**
 * Scores a DataFrame with a model. Each setter changes this object and returns it, as those of a DataFrameReader do.
 * Each call of {@link #transform} or {@link #register} pins the content that the model has then.
 */
public final class Scorer {
  private static final String ONLY_INPUT = "";
  private static final int TRIAL_ROWS = 16;

  private final String location;
  private final Request request = new Request();
  private final Map<String, Column> inputs = new LinkedHashMap<>();

  private Scorer(String location) {
    this.location = location;
  }

  /** `location` is a model's file or folder on any of Hadoop's file systems. */
  public static Scorer of(String location) {
    return new Scorer(location);
  }

  /** Feeds an input. One that is not mentioned takes the column of its own name. */
  public Scorer input(String input, Column column) {
    inputs.put(input, column);
    return this;
  }

  public Scorer input(String input, String column) {
    return input(input, col(column));
  }

  /** Feeds the one input that is not a constant. */
  public Scorer input(Column column) {
    return input(ONLY_INPUT, column);
  }

  public Scorer input(String column) {
    return input(col(column));
  }

  /** Feeds every row the same number, boolean, string, list or array. */
  public Scorer constant(String input, Object value) {
    request.constant(input, value);
    return this;
  }

  /** Adds a column for any tensor of the model. Without this call, each output of the signature gets one. */
  public Scorer output(String tensor, String column) {
    request.output(tensor, column);
    return this;
  }

  /** A bad row then gets null outputs and a message in this column, and the job goes on. */
  public Scorer errorColumn(String column) {
    return option("error_column", column);
  }

  /** Any option of docs/spark.md. */
  public Scorer option(String name, String value) {
    request.option(name, value);
    return this;
  }

  /** The table's columns and the new ones, with the rows in their order. */
  public Dataset<Row> transform(Dataset<?> table) {
    JobModel model = new JobModel(table.sparkSession(), location, request.loadOptions());
    List<String> kept = Arrays.asList(table.columns());
    Map<String, Column> feeding = columnsFor(model.get(), kept);
    List<Column> selected = new ArrayList<>();
    selected.add(col("*"));
    for (Column column : feeding.values()) selected.add(column.as("inferry_input_" + selected.size()));
    Dataset<Row> fed = table.select(selected.toArray(new Column[0]));

    StructField[] fields = fed.schema().fields();
    List<Source> sources = new ArrayList<>();
    for (String input : feeding.keySet()) {
      sources.add(SparkTypes.sourceOf(input, fields[kept.size() + sources.size()].dataType()));
    }
    Plan plan = Plan.of(request, model.get(), sources, () -> firstRows(fed, kept.size()));
    plan.requireNewColumns(kept);
    MapPartitionsFunction<Row, Row> score = rows -> new ScoredRows(model, plan, kept, rows);
    return fed.mapPartitions(score, Encoders.row(SparkTypes.withColumns(table.schema(), plan.columns())));
  }

  /**
   * Defines a SQL function, which scores one row at a time. Its arguments feed the given inputs or, with none given,
   * all those that are not constants, in the model's order. It returns the one new column, or a struct of several.
   */
  public void register(SparkSession spark, String function, String... arguments) {
    if (!inputs.isEmpty()) throw new IllegalStateException("a function's arguments feed it. Leave out input().");
    JobModel model = new JobModel(spark, location, request.loadOptions());
    List<Source> sources = new ArrayList<>();
    for (String input : arguments.length > 0 ? Arrays.asList(arguments) : request.openInputs(model.get())) {
      sources.add(new Source(input, Source.Kind.UNKNOWN, 0));
    }
    Plan plan = Plan.of(request, model.get(), sources, Collections::emptyList);
    new RowFunction(model, plan).register(spark, function, sources.size());
  }

  private static List<Object[]> firstRows(Dataset<Row> fed, int keptColumns) {
    List<Object[]> rows = new ArrayList<>();
    if (fed.isStreaming()) return rows;
    for (Row row : fed.takeAsList(TRIAL_ROWS)) {
      rows.add(Arrays.copyOfRange(SparkTypes.cellsOf(row), keptColumns, row.length()));
    }
    return rows;
  }

  private Map<String, Column> columnsFor(Model model, List<String> columns) {
    Map<String, Column> feeding = new LinkedHashMap<>();
    inputs.forEach(
        (input, column) -> feeding.put(input.equals(ONLY_INPUT) ? request.onlyOpenInput(model) : input, column));
    for (String input : request.openInputs(model)) {
      if (feeding.containsKey(input + ":0")) continue;
      for (String name : columns) {
        boolean matches = name.equalsIgnoreCase(input) || name.equalsIgnoreCase(Request.columnFor(input));
        if (matches) feeding.putIfAbsent(input, col("`" + name.replace("`", "``") + "`"));
      }
    }
    return feeding;
  }
}
