package org.inferry.rows;

import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import org.inferry.DataType;
import org.inferry.Tensor;

/** What one row gives one input. Equal feeds may share a run. */
final class Feed implements Serializable {
  private static final long serialVersionUID = 1;

  private final DataType type;
  private final long[] shape;
  private final Serializable elements;
  /** Whether the first axis is a batch of this one row. */
  final boolean isBatch;

  Feed(DataType type, long[] shape, Object elements, boolean isBatch) {
    this.type = type;
    this.shape = shape;
    this.elements = (Serializable) elements;
    this.isBatch = isBatch;
  }

  static Tensor<?> join(List<Feed> feeds) {
    Feed first = feeds.get(0);
    if (!first.isBatch) return Tensor.create(first.elements, first.type).reshape(first.shape);
    int size = first.size();
    Object joined = Array.newInstance(first.elements.getClass().getComponentType(), size * feeds.size());
    for (int i = 0; i < feeds.size(); i++) System.arraycopy(feeds.get(i).elements, 0, joined, i * size, size);
    long[] shape = first.shape.clone();
    shape[0] = feeds.size();
    return Tensor.create(joined, first.type).reshape(shape);
  }

  int size() {
    return Array.getLength(elements);
  }

  boolean isJoinable() {
    return isBatch || shape.length == 0;
  }

  /** A run has one value of a scalar for all its rows, so scalars are compared by value. */
  @Override
  public boolean equals(Object other) {
    if (!(other instanceof Feed)) return false;
    Feed that = (Feed) other;
    return isBatch == that.isBatch && Arrays.equals(shape, that.shape) && Arrays.deepEquals(scalar(), that.scalar());
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(shape) + Arrays.deepHashCode(scalar());
  }

  private Object[] scalar() {
    return shape.length == 0 ? new Object[] {elements} : null;
  }
}
