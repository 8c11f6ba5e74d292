package org.inferry.rows;

import java.lang.reflect.Array;
import java.util.AbstractList;
import java.util.List;

/** A table's values, which come as nulls, Numbers, Booleans, Strings, byte arrays, and Lists or arrays of those. */
public final class Cells {
  private static final int LONGEST_DESCRIPTION = 60;
  private static final int MOST_DESCRIBED = 12;

  private Cells() {}

  /** The failure of a job at a row. `place` says where the row is, or is empty. */
  public static IllegalArgumentException badRow(String place, List<String> names, List<?> cells, Exception cause) {
    StringBuilder row = new StringBuilder();
    for (int i = 0; i < Math.min(names.size(), MOST_DESCRIBED); i++) {
      row.append(i == 0 ? "" : ", ").append(names.get(i)).append('=').append(describe(cells.get(i)));
    }
    String message = "the row " + place + "(" + row + ") cannot be scored: " + cause.getMessage();
    return new IllegalArgumentException(message + "\nSet the option error_column to go on past such rows.", cause);
  }

  /** About how much memory a cell takes, judging each array by its first item. */
  public static long bytesIn(Object cell) {
    if (cell instanceof byte[]) return 16 + ((byte[]) cell).length;
    if (cell instanceof String) return 16 + 2L * ((String) cell).length();
    List<?> items = itemsOf(cell);
    return items == null || items.isEmpty() ? 16 : 16 + items.size() * bytesIn(items.get(0));
  }

  /** Null unless the cell is a list or an array. Bytes count from 0 to 255. */
  public static List<?> itemsOf(Object cell) {
    if (cell instanceof Number || cell == null) return null;
    if (cell instanceof List) return (List<?>) cell;
    if (!cell.getClass().isArray()) return null;
    return new AbstractList<Object>() {
      @Override
      public Object get(int index) {
        return cell instanceof byte[] ? (Object) (((byte[]) cell)[index] & 0xff) : Array.get(cell, index);
      }

      @Override
      public int size() {
        return Array.getLength(cell);
      }
    };
  }

  static String describe(Object cell) {
    if (cell instanceof byte[]) return ((byte[]) cell).length + " bytes";
    List<?> items = itemsOf(cell);
    if (items == null) return shorten(cell instanceof String ? "'" + cell + "'" : String.valueOf(cell));
    StringBuilder text = new StringBuilder("[");
    for (int i = 0; i < items.size() && text.length() <= LONGEST_DESCRIPTION; i++) {
      text.append(i == 0 ? "" : ", ").append(describe(items.get(i)));
    }
    return shorten(text + "]");
  }

  private static String shorten(String text) {
    if (text.codePointCount(0, text.length()) <= LONGEST_DESCRIPTION) return text;
    return text.substring(0, text.offsetByCodePoints(0, LONGEST_DESCRIPTION)) + "...";
  }
}
