package org.inferry.rows;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.inferry.Model;

/** Gives texts and pictures to the model's pipeline, and its answers' JSON to one column. */
final class PipelinePlan extends Plan {
  private static final long serialVersionUID = 1;

  /** For each source, its place among the pipeline's items. */
  private final int[] places;

  PipelinePlan(Request request, Model model, List<Source> sources) {
    super(request, sources);
    List<String> missing = new ArrayList<>(model.itemNames());
    for (Source source : sources) {
      if (!missing.remove(source.input)) throw unfit(model, "'" + source.input + "' is one too many");
      if (source.kind == Source.Kind.NUMBER || source.depth > 0) {
        throw unfit(model, "the column for '" + source.input + "' is neither. To feed tensors, name the outputs");
      }
    }
    if (!missing.isEmpty()) throw unfit(model, "no column feeds " + missing);
    places = sources.stream().mapToInt(source -> model.itemNames().indexOf(source.input)).toArray();
    outputs.add(Output.text(request.answerColumn));
  }

  @Override
  void fill(Model model, List<Object[]> rows, List<Result> results) {
    List<byte[][]> members = new ArrayList<>();
    List<Result> waiting = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      Object[] row = rows.get(i);
      Result result = results.get(i);
      result.attempt(() -> {
        byte[][] items = new byte[places.length][];
        for (int source = 0; source < places.length; source++) items[places[source]] = Elements.bytesOf(row[source]);
        members.add(items);
        waiting.add(result);
      });
    }
    int next = 0;
    for (Supplier<String> answer : model.answerAll(members)) {
      Result result = waiting.get(next++);
      result.attempt(() -> result.cells[0] = answer.get());
    }
  }

  private static IllegalArgumentException unfit(Model model, String how) {
    return new IllegalArgumentException(
        "the model's pipeline takes strings or binary for " + model.itemNames() + ", but " + how + ".");
  }
}
