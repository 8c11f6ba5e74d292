package org.inferry;

import java.io.Serializable;
import java.util.Map;
import java.util.TreeMap;

/** How to load a model. It is immutable: each method returns a copy with one more option. */
public final class Options implements Serializable {
  private static final long serialVersionUID = 1;

  public static final Options DEFAULT = new Options(new TreeMap<>());

  private final TreeMap<String, String> values;

  private Options(TreeMap<String, String> values) {
    this.values = values;
  }

  /** Any option of docs/c-api.md, by name. A wrong one fails the load. */
  public Options with(String name, String value) {
    TreeMap<String, String> more = new TreeMap<>(values);
    more.put(name, value);
    return new Options(more);
  }

  public Options device(String name) {
    return with("device", name);
  }

  /** The most threads that one run may use; 0 means every core. */
  public Options threads(int count) {
    return with("threads", Integer.toString(count));
  }

  /** For options that a load has accepted. */
  int threads() {
    return Integer.parseInt(values.getOrDefault("threads", "0").trim());
  }

  /** Names and values in turn, as UTF-8. */
  byte[][] words() {
    byte[][] words = new byte[2 * values.size()][];
    int next = 0;
    for (Map.Entry<String, String> entry : values.entrySet()) {
      words[next++] = Native.utf8(entry.getKey());
      words[next++] = Native.utf8(entry.getValue());
    }
    return words;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Options && values.equals(((Options) other).values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  @Override
  public String toString() {
    return values.toString();
  }
}
