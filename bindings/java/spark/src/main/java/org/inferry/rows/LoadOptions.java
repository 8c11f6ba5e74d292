package org.inferry.rows;

import java.io.Serializable;
import java.util.Map;
import java.util.TreeMap;
import org.inferry.Options;

/** The user's options for loading a model, which each task completes with its share of the cores. */
public final class LoadOptions implements Serializable {
  private static final long serialVersionUID = 1;

  private final TreeMap<String, String> given;

  LoadOptions(Map<String, String> given) {
    this.given = new TreeMap<>(given);
  }

  public Options forCores(int cores) {
    Options options = Options.DEFAULT.threads(cores);
    for (Map.Entry<String, String> option : given.entrySet())
      options = options.with(option.getKey(), option.getValue());
    return options;
  }
}
