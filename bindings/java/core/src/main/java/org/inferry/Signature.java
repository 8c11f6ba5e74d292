package org.inferry;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A named set of inputs and outputs. A format without signatures has one, named "serving_default". */
public final class Signature {
  private final String name;
  final List<Port> inputs = new ArrayList<>();
  final List<Port> outputs = new ArrayList<>();

  Signature(String name) {
    this.name = name;
  }

  public String name() {
    return name;
  }

  public List<Port> inputs() {
    return Collections.unmodifiableList(inputs);
  }

  public List<Port> outputs() {
    return Collections.unmodifiableList(outputs);
  }

  @Override
  public String toString() {
    return name + ": " + inputs + " -> " + outputs;
  }
}
