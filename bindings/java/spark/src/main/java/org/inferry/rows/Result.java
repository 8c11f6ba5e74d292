package org.inferry.rows;

import java.util.concurrent.CancellationException;

/** What became of one row. */
public final class Result {
  /** One for each of {@link Plan#columns}. */
  public final Object[] cells;
  RuntimeException problem;

  Result(int columns) {
    cells = new Object[columns];
  }

  /** Why the job must fail at this row, or null. */
  public RuntimeException problem() {
    return problem;
  }

  /** Keeps what is this row's fault. */
  void attempt(Runnable work) {
    try {
      work.run();
    } catch (CancellationException interruption) {
      throw interruption;
    } catch (RuntimeException refusal) {
      problem = refusal;
    }
  }
}
