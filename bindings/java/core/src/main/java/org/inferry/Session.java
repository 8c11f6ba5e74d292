package org.inferry;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Runs a model under one of its signatures, in TensorFlow's manner. Any number of threads may share it. */
public final class Session implements AutoCloseable {
  private final Model model;
  private final int signature;

  public Session(Graph graph) {
    this(graph.model(), 0);
  }

  Session(Model model, int signature) {
    this.model = model;
    this.signature = signature;
  }

  public Signature signature() {
    return model.signatures().get(signature);
  }

  public Runner runner() {
    return new Runner();
  }

  /** Computes all the signature's outputs. The inputs are as for {@link Runner#feed(String, Object)}. */
  public Map<String, Tensor<?>> run(Map<String, ?> inputs) {
    Runner runner = runner();
    inputs.forEach(runner::feed);
    List<Port> ports = signature().outputs;
    List<Tensor<?>> results = runner.run();
    Map<String, Tensor<?>> outputs = new LinkedHashMap<>();
    for (int i = 0; i < ports.size(); i++) outputs.put(ports.get(i).name(), results.get(i));
    return outputs;
  }

  /** Does nothing: the model is freed when it is collected. */
  @Override
  public void close() {}

  /** One call, for one thread. A name is one of the signature's, or that of any tensor in the model. */
  public final class Runner {
    private final List<byte[]> feedNames = new ArrayList<>(4);
    private final List<Tensor<?>> feeds = new ArrayList<>(4);
    private final List<byte[]> fetchNames = new ArrayList<>(2);

    private Runner() {}

    /** `value` is a Tensor, or what {@link Tensor#create(Object)} takes. Bytes get the type that the input declares. */
    public Runner feed(String name, Object value) {
      byte[] encoded = Native.utf8(name);
      feeds.add(value instanceof Tensor ? (Tensor<?>) value : tensorFor(name, value));
      feedNames.add(encoded);
      return this;
    }

    public Runner feed(String node, int output, Object value) {
      return feed(node + ":" + output, value);
    }

    public Runner fetch(String name) {
      fetchNames.add(Native.utf8(name));
      return this;
    }

    public Runner fetch(String node, int output) {
      return fetch(node + ":" + output);
    }

    /**
     * One tensor for each fetch or, with none, for each output of the signature. Interrupting the thread ends the run
     * with a CancellationException.
     */
    public List<Tensor<?>> run() {
      Object[] results = model.call(address -> Native.run(address, layout(), names(), data()));
      long[] layout = (long[]) results[0];
      List<Tensor<?>> tensors = new ArrayList<>(results.length - 1);
      for (int i = 1, next = 0; i < results.length; i++) {
        int end = next + 2 + (int) layout[next + 1];
        tensors.add(new Tensor<>(DataType.of(layout[next]), Arrays.copyOfRange(layout, next + 2, end), results[i]));
        next = end;
      }
      return tensors;
    }

    /**
     * Whether calls like this one may be joined along the first axis, with each row getting the answer that it gets
     * alone. That holds for these inner sizes, and these values of scalar inputs.
     */
    public boolean keepsRowsApart() {
      return model.call(address -> Native.keepsRowsApart(address, layout(), names(), data()));
    }

    private Tensor<?> tensorFor(String name, Object value) {
      try {
        for (Port port : signature().inputs) {
          boolean decides = port.name().equals(name) && NestedArrays.canHold(value, port.dataType());
          if (decides) return Tensor.create(value, port.dataType());
        }
        return Tensor.create(value);
      } catch (IllegalArgumentException problem) {
        throw new IllegalArgumentException("input '" + name + "': " + problem.getMessage(), problem);
      }
    }

    private long[] layout() {
      int length = 3 + feedNames.size() + fetchNames.size();
      for (Tensor<?> feed : feeds) length += 2 + feed.shape.length;
      long[] layout = new long[length];
      int next = 0;
      layout[next++] = signature;
      layout[next++] = feedNames.size();
      layout[next++] = fetchNames.size();
      for (byte[] name : feedNames) layout[next++] = name.length;
      for (byte[] name : fetchNames) layout[next++] = name.length;
      for (Tensor<?> feed : feeds) {
        layout[next++] = feed.dataType().ordinal();
        layout[next++] = feed.shape.length;
        for (long size : feed.shape) layout[next++] = size;
      }
      return layout;
    }

    private byte[] names() {
      byte[] joined = new byte[0];
      for (byte[] name : feedNames) joined = append(joined, name);
      for (byte[] name : fetchNames) joined = append(joined, name);
      return joined;
    }

    private Object[] data() {
      Object[] data = new Object[feeds.size()];
      for (int i = 0; i < data.length; i++) data[i] = feeds.get(i).data;
      return data;
    }
  }

  private static byte[] append(byte[] start, byte[] end) {
    byte[] both = Arrays.copyOf(start, start.length + end.length);
    System.arraycopy(end, 0, both, start.length, end.length);
    return both;
  }
}
