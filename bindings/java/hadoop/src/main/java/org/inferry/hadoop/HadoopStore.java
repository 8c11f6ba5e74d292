package org.inferry.hadoop;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.inferry.ModelReference;
import org.inferry.ModelStore;

/** Reads models from any of Hadoop's file systems. Its configuration travels with it to other JVMs. */
public final class HadoopStore implements ModelStore {
  private static final long serialVersionUID = 1;

  private final HashMap<String, String> settings = new HashMap<>();
  private transient Configuration configuration;

  /** With the core-site.xml and so on of the class path. */
  public HadoopStore() {
    this(new Configuration());
  }

  public HadoopStore(Configuration given) {
    for (Map.Entry<String, String> setting : given) settings.put(setting.getKey(), setting.getValue());
  }

  /** Pins the model at a Hadoop path. One without a scheme is on the default file system. */
  public static ModelReference reference(String location, Configuration configuration) {
    Path path = new Path(location);
    try {
      // Opening the file system first makes it add its own files, such as hdfs-site.xml, to the configuration.
      URI uri = path.getFileSystem(configuration).makeQualified(path).toUri();
      return ModelReference.of(uri, new HadoopStore(configuration));
    } catch (IOException problem) {
      throw new UncheckedIOException("the model at " + location + " cannot be read: " + problem, problem);
    }
  }

  @Override
  public boolean accepts(URI uri) {
    return uri.getScheme() != null;
  }

  @Override
  public boolean isFolder(URI uri) throws IOException {
    return fileSystem(uri).getFileStatus(new Path(uri)).isDirectory();
  }

  @Override
  public List<String> list(URI folder) throws IOException {
    List<String> names = new ArrayList<>();
    for (FileStatus entry : fileSystem(folder).listStatus(new Path(folder))) names.add(entry.getPath().getName());
    return names;
  }

  @Override
  public InputStream open(URI file) throws IOException {
    return fileSystem(file).open(new Path(file));
  }

  /** Hadoop shares it across the JVM, so it is never closed here. */
  private synchronized FileSystem fileSystem(URI uri) throws IOException {
    if (configuration == null) {
      configuration = new Configuration();
      settings.forEach(configuration::set);
    }
    return FileSystem.get(uri, configuration);
  }
}
