package org.inferry;

/** A failure that is not the caller's mistake, such as a limit that was passed. */
public final class InferryException extends RuntimeException {
  private static final long serialVersionUID = 1;

  InferryException(String message) {
    super(message);
  }
}
