package org.inferry.rows;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import org.inferry.ModelReference;

/** A model reference as plain bytes, which Kryo carries with no class registered. */
public final class Serialized {
  private Serialized() {}

  public static byte[] write(ModelReference reference) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream stream = new ObjectOutputStream(bytes)) {
      stream.writeObject(reference);
    } catch (IOException problem) {
      throw new UncheckedIOException(problem);
    }
    return bytes.toByteArray();
  }

  public static ModelReference read(byte[] bytes) {
    try (ObjectInputStream stream = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      return (ModelReference) stream.readObject();
    } catch (IOException | ClassNotFoundException problem) {
      throw new IllegalStateException("the job's model reference cannot be read: " + problem, problem);
    }
  }
}
