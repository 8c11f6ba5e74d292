package org.inferry;

import java.util.Arrays;

/** An input or output as the model declares it. */
public final class Port {
  private final String name;
  private final DataType type;
  private final long[] shape;

  Port(String name, DataType type, long[] shape) {
    this.name = name;
    this.type = type;
    this.shape = shape;
  }

  public String name() {
    return name;
  }

  public DataType dataType() {
    return type;
  }

  /** A size of -1 is open. Null if even the rank is. */
  public long[] shape() {
    return shape == null ? null : shape.clone();
  }

  @Override
  public String toString() {
    return name + ": " + type + (shape == null ? "" : " " + Arrays.toString(shape));
  }
}
