package org.inferry.rows;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import org.inferry.Model;
import org.inferry.Port;

/** A request that has been checked against the model and the table, and so knows its columns. It goes to each task. */
public abstract class Plan implements Serializable {
  private static final long serialVersionUID = 1;

  final ArrayList<Output> outputs = new ArrayList<>();
  private final ArrayList<String> inputNames = new ArrayList<>();
  private final String errorColumn;

  Plan(Request request, List<Source> sources) {
    errorColumn = request.errorColumn;
    for (Source source : sources) inputNames.add(source.input);
  }

  /** `firstRows` is called only if the outputs' types can be learned in no other way. It may give none. */
  public static Plan of(Request request, Model model, List<Source> sources, Supplier<List<Object[]>> firstRows) {
    Plan plan = request.usesPipeline(model) ? new PipelinePlan(request, model, sources)
                                            : new TensorPlan(request, model, sources, firstRows);
    plan.requireNewColumns(Collections.emptyList());
    return plan;
  }

  /** The outputs, and then the error column if there is one. */
  public final List<Output> columns() {
    List<Output> columns = new ArrayList<>(outputs);
    if (errorColumn != null) columns.add(Output.text(errorColumn));
    return columns;
  }

  public final void requireNewColumns(List<String> present) {
    Set<String> taken = new HashSet<>();
    for (String name : present) taken.add(name.toLowerCase(Locale.ROOT));
    for (Output output : columns()) {
      if (taken.add(output.column.toLowerCase(Locale.ROOT))) continue;
      throw new IllegalArgumentException("there is a column '" + output.column + "' already. Give one another name.");
    }
  }

  /** Each row has a cell for each source. The results are in the rows' order, and each is what its row gets alone. */
  public final List<Result> score(Model model, List<Object[]> rows) {
    List<Result> results = new ArrayList<>(rows.size());
    List<Object[]> completeRows = new ArrayList<>(rows.size());
    List<Result> completeResults = new ArrayList<>(rows.size());
    for (Object[] row : rows) {
      Result result = new Result(outputs.size() + (errorColumn == null ? 0 : 1));
      results.add(result);
      if (Arrays.asList(row).contains(null)) continue;
      completeRows.add(row);
      completeResults.add(result);
    }
    fill(model, completeRows, completeResults);
    for (Result result : completeResults) {
      if (result.problem == null || errorColumn == null) continue;
      result.cells[outputs.size()] = result.problem.getMessage();
      result.problem = null;
    }
    return results;
  }

  /** The cells of a function's one row. Throws if it is bad and there is no error column. */
  public final Object[] scoreOne(Model model, Object[] row) {
    Result result = score(model, Collections.singletonList(row)).get(0);
    if (result.problem != null) throw Cells.badRow("", inputNames, Arrays.asList(row), result.problem);
    return result.cells;
  }

  /** Sets each result's outputs or its problem. No cell is null. */
  abstract void fill(Model model, List<Object[]> rows, List<Result> results);

  /** Null if there is none of this name. */
  static Port find(String name, List<Port> ports) {
    return ports.stream().filter(port -> isNameOf(name, port)).findFirst().orElse(null);
  }

  static boolean isNameOf(String name, Port port) {
    return name.equals(port.name()) || name.equals(port.name() + ":0");
  }
}
