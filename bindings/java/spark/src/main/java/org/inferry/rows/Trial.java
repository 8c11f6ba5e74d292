package org.inferry.rows;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.inferry.InferryException;
import org.inferry.Port;
import org.inferry.Session;
import org.inferry.Tensor;

/**
 * Learns the new columns' types from a run on one row. A signature lacks the model's inner tensors, may leave a rank
 * open, and does not say which outputs have an axis of rows.
 */
final class Trial {
  private final Session session;
  private final List<Input> inputs;
  private final List<Feed> constants;
  private final Map<String, String> tensorsByColumn;
  private final boolean wholeOutputs;

  private boolean hasRows;
  private List<Tensor<?>> results;
  private RuntimeException problem;

  Trial(Request request, Session session, List<Input> inputs, List<Feed> constants) {
    this.session = session;
    this.inputs = inputs;
    this.constants = constants;
    wholeOutputs = request.wholeOutputs;
    Request named = request.outputs.isEmpty() ? new Request() : request;
    if (named != request) session.signature().outputs().forEach(port -> named.output(port.name()));
    tensorsByColumn = named.outputs;
  }

  List<Output> outputs(List<Source> sources, Supplier<List<Object[]>> firstRows) {
    attempt(feeds(i -> inputs.get(i).sample(sources.get(i), false)));
    // A convolution needs more than a few positions.
    if (results == null) attempt(feeds(i -> inputs.get(i).sample(sources.get(i), true)));
    if (results == null && !isAllDeclared()) {
      // No made-up string passes for a picture's file.
      if (sources.stream().anyMatch(source -> source.kind != Source.Kind.NUMBER)) attemptRows(firstRows.get());
      if (results == null) {
        throw new IllegalArgumentException("a trial run of the model failed: " + problem.getMessage(), problem);
      }
    }
    List<Output> outputs = new ArrayList<>();
    tensorsByColumn.forEach((column, tensor) -> {
      Tensor<?> result = results == null ? null : results.get(outputs.size());
      Port port = Plan.find(tensor, session.signature().outputs());
      long[] shape = result == null ? port.shape() : result.shape();
      boolean isWhole = wholeOutputs || !hasRows || shape.length == 0 || Math.abs(shape[0]) != 1;
      outputs.add(
          new Output(column, tensor, result == null ? port.dataType() : result.dataType(), shape.length, isWhole));
    });
    return outputs;
  }

  private List<Feed> feeds(IntFunction<Feed> ofSource) {
    List<Feed> feeds = new ArrayList<>();
    for (int i = 0; i < inputs.size() - constants.size(); i++) feeds.add(ofSource.apply(i));
    feeds.addAll(constants);
    return feeds;
  }

  private void attemptRows(List<Object[]> rows) {
    for (Object[] row : rows) {
      if (results != null || Arrays.asList(row).contains(null)) continue;
      new Result(0).attempt(() -> attempt(feeds(i -> inputs.get(i).fromCell(row[i]))));
    }
  }

  private void attempt(List<Feed> feeds) {
    hasRows = feeds.stream().anyMatch(feed -> feed.isBatch);
    Session.Runner runner = session.runner();
    for (int i = 0; i < feeds.size(); i++) {
      runner.feed(inputs.get(i).name, Feed.join(Collections.singletonList(feeds.get(i))));
    }
    tensorsByColumn.values().forEach(runner::fetch);
    try {
      results = runner.run();
    } catch (IllegalArgumentException | InferryException refusal) {
      problem = refusal;
    }
  }

  /** Whether the inputs are just the signature's, and it gives the rank of each output. */
  private boolean isAllDeclared() {
    List<Port> declared = session.signature().inputs();
    for (String tensor : tensorsByColumn.values()) {
      Port port = Plan.find(tensor, session.signature().outputs());
      if (port == null || port.shape() == null) return false;
    }
    return inputs.size() == declared.size()
        && inputs.stream().allMatch(input -> Plan.find(input.name, declared) != null);
  }
}
