package org.inferry.rows;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.inferry.Model;
import org.inferry.Port;
import org.inferry.Session;
import org.inferry.Tensor;

/** Feeds cells to the model's inputs. Rows share a run only where that is shown to change no row's answer. */
final class TensorPlan extends Plan {
  private static final long serialVersionUID = 1;
  /** Past this many input elements, a longer run only spills out of the cache. */
  private static final int MOST_ELEMENTS_IN_A_RUN = 1 << 18;

  private final String signature;
  private final int batchSize;
  /** Those of the columns, and then those of the constants. */
  private final ArrayList<Input> inputs = new ArrayList<>();
  private final ArrayList<Feed> constants = new ArrayList<>();

  TensorPlan(Request request, Model model, List<Source> sources, Supplier<List<Object[]>> firstRows) {
    super(request, sources);
    signature = request.signature;
    batchSize = request.batchSize;
    Session session = model.session(signature);
    List<Port> ports = session.signature().inputs();
    for (Source source : sources) {
      Port port = find(source.input, ports);
      if (port == null) throw new IllegalArgumentException("there is no input '" + source.input + "' in " + ports);
      add(new Input(port));
    }
    request.constants.forEach((name, value) -> {
      Port port = find(name, ports);
      constants.add(add(port == null ? Input.undeclared(name, value) : new Input(port)).fromConstant(value));
    });
    outputs.addAll(new Trial(request, session, inputs, constants).outputs(sources, firstRows));
  }

  @Override
  void fill(Model model, List<Object[]> rows, List<Result> results) {
    Session session = model.session(signature);
    Map<List<Feed>, List<Member>> alike = new LinkedHashMap<>();
    for (int i = 0; i < rows.size(); i++) {
      Object[] row = rows.get(i);
      Member member = new Member(results.get(i));
      member.result.attempt(() -> {
        for (int source = 0; source < row.length; source++) member.feeds.add(inputs.get(source).fromCell(row[source]));
        member.feeds.addAll(constants);
        alike.computeIfAbsent(member.feeds, key -> new ArrayList<>()).add(member);
      });
    }
    for (List<Member> members : alike.values()) {
      int length = members.size() == 1 ? 1 : longestRun(session, members.subList(0, 1));
      for (int at = 0; at < members.size(); at += length) {
        runOrSplit(session, members.subList(at, Math.min(members.size(), at + length)));
      }
    }
  }

  private Input add(Input input) {
    if (inputs.stream().anyMatch(other -> other.name.equals(input.name))) {
      throw new IllegalArgumentException("input '" + input.name + "' is fed twice");
    }
    inputs.add(input);
    return input;
  }

  private int longestRun(Session session, List<Member> first) {
    List<Feed> feeds = first.get(0).feeds;
    boolean joins = feeds.stream().allMatch(Feed::isJoinable) && inputs.stream().allMatch(Input::takesManyRows)
        && outputs.stream().noneMatch(output -> output.isWhole) && runnerFor(session, first).keepsRowsApart();
    long elements = 1 + feeds.stream().mapToLong(Feed::size).sum();
    return joins ? (int) Math.max(1, Math.min(batchSize, MOST_ELEMENTS_IN_A_RUN / elements)) : 1;
  }

  /** If a shared run fails, its rows run alone, so that only those at fault fail. */
  private void runOrSplit(Session session, List<Member> members) {
    Result whole = members.size() == 1 ? members.get(0).result : new Result(0);
    whole.attempt(() -> run(session, members));
    if (whole.problem == null || members.size() == 1) return;
    for (int i = 0; i < members.size(); i++) runOrSplit(session, members.subList(i, i + 1));
  }

  private void run(Session session, List<Member> members) {
    List<Tensor<?>> results = runnerFor(session, members).run();
    Object[][] columns = new Object[outputs.size()][];
    for (int i = 0; i < columns.length; i++) columns[i] = outputs.get(i).split(results.get(i), members.size());
    for (int row = 0; row < members.size(); row++) {
      for (int i = 0; i < columns.length; i++) members.get(row).result.cells[i] = columns[i][row];
    }
  }

  private Session.Runner runnerFor(Session session, List<Member> members) {
    Session.Runner runner = session.runner();
    for (int i = 0; i < inputs.size(); i++) {
      List<Feed> feeds = new ArrayList<>(members.size());
      for (Member member : members) feeds.add(member.feeds.get(i));
      runner.feed(inputs.get(i).name, Feed.join(feeds));
    }
    for (Output output : outputs) runner.fetch(output.tensor);
    return runner;
  }

  private static final class Member {
    final List<Feed> feeds = new ArrayList<>(4);
    final Result result;

    Member(Result result) {
      this.result = result;
    }
  }
}
