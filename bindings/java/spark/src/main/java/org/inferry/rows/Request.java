package org.inferry.rows;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.inferry.Model;
import org.inferry.Port;

/** What a user asks of a model for each row of a table. docs/spark.md lists the options. */
public final class Request {
  private static final Pattern OUTPUT = Pattern.compile("(.+?)\\s+AS\\s+(.+)", Pattern.CASE_INSENSITIVE);

  final Map<String, Object> constants = new LinkedHashMap<>();
  /** The tensor for each column. */
  final Map<String, String> outputs = new LinkedHashMap<>();
  final TreeMap<String, String> loadOptions = new TreeMap<>();
  String signature = "";
  String answerColumn = "answer";
  String errorColumn;
  int batchSize = 64;
  boolean wholeOutputs;

  /** A tensor's name as one that SQL takes without quotes. */
  public static String columnFor(String tensor) {
    return tensor.replaceAll("[^\\p{L}\\p{N}]", "_");
  }

  public void constant(String input, Object value) {
    constants.put(input, value);
  }

  public void output(String tensor, String column) {
    if (outputs.putIfAbsent(column, tensor) != null) {
      throw new IllegalArgumentException("two outputs go to the column '" + column + "'. Give one another name.");
    }
  }

  void output(String tensor) {
    output(tensor, columnFor(tensor));
  }

  public void option(String name, String value) {
    String key = name.toLowerCase(Locale.ROOT);
    switch (key) {
      case "signature": signature = value; break;
      case "answer_column": answerColumn = value; break;
      case "error_column": errorColumn = value; break;
      case "batch_size": batchSize = Integer.parseInt(require(key, value, "[1-9][0-9]{0,8}", "a count")); break;
      case "whole_outputs":
        wholeOutputs = Boolean.parseBoolean(require(key, value, "(?i)true|false", "true or false"));
        break;
      case "outputs": entriesOf(value).forEach(this::addOutput); break;
      case "constants": entriesOf(value).forEach(this::addConstant); break;
      default: loadOptions.put(key, value);
    }
  }

  public LoadOptions loadOptions() {
    return new LoadOptions(loadOptions);
  }

  /** The inputs that are left for columns to feed, in the model's order. */
  public List<String> openInputs(Model model) {
    if (usesPipeline(model)) return model.itemNames();
    List<String> names = new ArrayList<>();
    for (Port port : model.session(signature).signature().inputs()) {
      if (constants.keySet().stream().noneMatch(name -> Plan.isNameOf(name, port))) names.add(port.name());
    }
    return names;
  }

  public String onlyOpenInput(Model model) {
    List<String> names = openInputs(model);
    if (names.size() == 1) return names.get(0);
    throw new IllegalArgumentException("the model takes " + names + ". Name the input that each column feeds.");
  }

  boolean usesPipeline(Model model) {
    return !model.itemNames().isEmpty() && outputs.isEmpty() && constants.isEmpty() && signature.isEmpty();
  }

  private void addOutput(String entry) {
    Matcher renamed = OUTPUT.matcher(entry);
    if (renamed.matches()) {
      output(renamed.group(1), renamed.group(2));
    } else {
      output(entry);
    }
  }

  private void addConstant(String entry) {
    String[] sides = require("constants", entry, "(?s).+=.*", "NAME=VALUE, with commas between").split("=", 2);
    constant(sides[0].trim(), sides[1].trim());
  }

  private static List<String> entriesOf(String list) {
    List<String> entries = new ArrayList<>();
    for (String entry : list.split(",")) {
      if (!entry.trim().isEmpty()) entries.add(entry.trim());
    }
    return entries;
  }

  private static String require(String option, String value, String pattern, String wanted) {
    if (value.trim().matches(pattern)) return value.trim();
    throw new IllegalArgumentException("the option " + option + " takes " + wanted + ", not '" + value + "'");
  }
}
