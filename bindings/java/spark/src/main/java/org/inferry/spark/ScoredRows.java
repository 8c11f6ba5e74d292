package org.inferry.spark;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Queue;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.inferry.rows.Cells;
import org.inferry.rows.Plan;
import org.inferry.rows.Result;

/** A partition's rows with their new columns. It reads ahead, to find rows of equal shapes. */
final class ScoredRows implements Iterator<Row> {
  private static final int MOST_ROWS_AHEAD = 2048;
  private static final long MOST_BYTES_AHEAD = 32L << 20;
  private static final int GROWTH = 8;

  private final JobModel model;
  private final Plan plan;
  private final List<String> keptColumns;
  private final Iterator<Row> source;
  private final Queue<Row> ready = new ArrayDeque<>();
  /** It starts small, since the size of the outputs is not yet known, and a query may want only a few rows. */
  private int rowsAhead = GROWTH;
  private long outputBytes;
  private long position;

  /** Each row of `source` has the kept columns, and then the plan's sources. */
  ScoredRows(JobModel model, Plan plan, List<String> keptColumns, Iterator<Row> source) {
    this.model = model;
    this.plan = plan;
    this.keptColumns = keptColumns;
    this.source = source;
  }

  @Override
  public boolean hasNext() {
    return !ready.isEmpty() || source.hasNext();
  }

  @Override
  public Row next() {
    if (!hasNext()) throw new NoSuchElementException();
    if (ready.isEmpty()) scoreAhead();
    return ready.remove();
  }

  private void scoreAhead() {
    List<Row> rows = new ArrayList<>();
    List<Object[]> inputs = new ArrayList<>();
    for (long bytes = 0; rows.size() < rowsAhead && bytes < MOST_BYTES_AHEAD && source.hasNext();) {
      Row row = source.next();
      Object[] cells = SparkTypes.cellsOf(row);
      bytes += outputBytes + bytesIn(cells);
      rows.add(row);
      inputs.add(Arrays.copyOfRange(cells, keptColumns.size(), cells.length));
    }
    List<Result> results = plan.score(model.get(), inputs);
    for (int i = 0; i < rows.size(); i++, position++) {
      ready.add(joined(rows.get(i), results.get(i)));
      outputBytes = Math.max(i == 0 ? outputBytes / 2 : outputBytes, bytesIn(results.get(i).cells));
    }
    rowsAhead = Math.min(MOST_ROWS_AHEAD, rowsAhead * GROWTH);
  }

  private Row joined(Row row, Result result) {
    if (result.problem() != null) {
      String place = "at position " + position + " of partition " + TaskContext.getPartitionId() + " ";
      throw Cells.badRow(place, keptColumns, Arrays.asList(SparkTypes.cellsOf(row)), result.problem());
    }
    int kept = keptColumns.size();
    Object[] values = new Object[kept + result.cells.length];
    for (int i = 0; i < kept; i++) values[i] = row.get(i);
    System.arraycopy(result.cells, 0, values, kept, result.cells.length);
    return RowFactory.create(values);
  }

  private static long bytesIn(Object[] cells) {
    long bytes = 0;
    for (Object cell : cells) bytes += Cells.bytesIn(cell);
    return bytes;
  }
}
