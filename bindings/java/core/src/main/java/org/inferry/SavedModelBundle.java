package org.inferry;

/** Loads a SavedModel in TensorFlow's manner. */
public final class SavedModelBundle implements AutoCloseable {
  private final Session session;

  private SavedModelBundle(Session session) {
    this.session = session;
  }

  public static SavedModelBundle load(String folder, String... tags) {
    Model model = Model.load(folder, Options.DEFAULT.with("tags", String.join(",", tags)));
    // TensorFlow's callers name tensors, for which any signature will do.
    return new SavedModelBundle(new Session(model, 0));
  }

  public Session session() {
    return session;
  }

  /** Does nothing: the model is freed when it is collected. */
  @Override
  public void close() {}
}
