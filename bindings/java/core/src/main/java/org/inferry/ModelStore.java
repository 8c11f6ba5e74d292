package org.inferry;

import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.net.URI;
import java.util.List;

/** A file system that models are read from. Those that {@link java.util.ServiceLoader} finds are used unasked. */
public interface ModelStore extends Serializable {
  boolean accepts(URI uri);

  /** Throws if there is nothing there. */
  boolean isFolder(URI uri) throws IOException;

  /** The names of a folder's files and folders. */
  List<String> list(URI folder) throws IOException;

  InputStream open(URI file) throws IOException;
}
