package org.inferry;

/** Loads a frozen graph in TensorFlow's manner, for {@link Session#Session(Graph)}. */
public final class Graph implements AutoCloseable {
  private volatile Model model;

  public Graph() {}

  /** Takes a GraphDef, or any other model that is one file. */
  public synchronized void importGraphDef(byte[] graphDef) {
    if (model != null) throw new IllegalStateException("this Graph has a model already. Use one Graph for each.");
    model = Model.load(graphDef);
  }

  /** Does nothing: the model is freed when it is collected. */
  @Override
  public void close() {}

  Model model() {
    if (model == null) throw new IllegalStateException("the Graph is empty. Call importGraphDef() first.");
    return model;
  }
}
