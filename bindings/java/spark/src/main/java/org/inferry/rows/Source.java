package org.inferry.rows;

/** A column that feeds an input, with what its type says of its cells. */
public final class Source {
  public enum Kind { NUMBER, TEXT, BINARY, UNKNOWN }

  final String input;
  final Kind kind;
  /** How many arrays are around each element. */
  final int depth;

  public Source(String input, Kind kind, int depth) {
    this.input = input;
    this.kind = kind;
    this.depth = depth;
  }

  public static IllegalArgumentException unfit(String input, String type) {
    return new IllegalArgumentException("input '" + input + "' cannot be fed from a column of type " + type
        + ". Cast it to numbers, strings or binary, or arrays of those.");
  }
}
