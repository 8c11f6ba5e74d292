package org.inferry.rows;

import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.inferry.Model;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class PlanTest {
  private final Request request = new Request();
  private Model model;
  private Plan plan;

  private static Path fixture(String name) {
    return Paths.get(System.getProperty("inferry.fixtures"), name);
  }

  private static Source numbers(String input, int depth) {
    return new Source(input, Source.Kind.NUMBER, depth);
  }

  private static void assertRefused(String words, Executable call) {
    String message = assertThrows(RuntimeException.class, call).getMessage();
    assertTrue(message.contains(words), message);
  }

  private void plan(String file, Source... sources) {
    model = Model.load(fixture(file));
    plan = Plan.of(request, model, asList(sources), Collections::emptyList);
  }

  /** Each row's cells, or its problem, as text. */
  private List<String> scoreRows(List<Object[]> rows) {
    List<String> texts = new ArrayList<>();
    for (Result result : plan.score(model, rows)) {
      String cells = Arrays.deepToString(result.cells);
      texts.add(result.problem == null ? cells.substring(1, cells.length() - 1) : result.problem.getMessage());
    }
    return texts;
  }

  private List<String> score(Object... column) {
    List<Object[]> rows = new ArrayList<>();
    for (Object cell : column) rows.add(new Object[] {cell});
    return scoreRows(rows);
  }

  @Test
  void rowsOfManyLengthsGetWhatTheyGetAloneInTheirOrder() {
    request.option("outputs", "y0");
    request.option("batch_size", "7");
    plan("recorded/tf1-dynamic_rnn-0/model.pb", numbers("x", 2), numbers("lengths", 0));
    Random random = new Random(0);
    List<Object[]> rows = new ArrayList<>();
    for (int i = 0; i < 100; i++) {
      double[][] x = new double[1 + random.nextInt(4)][];
      Arrays.setAll(x, step -> random.doubles(3).toArray());
      rows.add(new Object[] {x, random.nextInt(x.length + 1)});
    }
    List<Result> together = plan.score(model, rows);
    for (int i = 0; i < rows.size(); i++) {
      float[][] alone = (float[][]) plan.scoreOne(model, rows.get(i))[0];
      float[][] joined = (float[][]) together.get(i).cells[0];
      assertEquals(alone.length, joined.length);
      for (int step = 0; step < alone.length; step++) assertArrayEquals(alone[step], joined[step], 1e-6f);
    }
  }

  @Test
  void aModelThatMixesRowsGetsThemOneAtATime() {
    plan("across-rows.onnx", numbers("x", 1));
    assertEquals(asList("[1.0, 1.0]", "[1.0, 1.0]"), score(asList(1, 2), asList(3, 4)));
    plan("count-rows.onnx", numbers("x", 1));
    assertEquals(asList("[1, 3]", "[1, 3]"), score(asList(1, 2, 3), asList(3, 4, 5)));
  }

  @Test
  void aScalarComesFromAColumnOrAConstant() {
    plan("times.onnx", numbers("x", 1), numbers("factor", 0));
    List<Object[]> rows = asList(new Object[][] {{asList(1), 2}, {asList(1), 3}, {asList(5), 2}});
    assertEquals(asList("[2.0]", "[3.0]", "[10.0]"), scoreRows(rows));
    request.option("CONSTANTS", " factor = 0.5 ,");
    plan("times.onnx", numbers("x", 1));
    assertEquals(asList("[0.5]", "[]", "[2.0]"), score(asList(1), asList(), new double[] {4}));
  }

  @Test
  void aNullGivesANullAndABadRowFailsAlone() {
    request.option("error_column", "error");
    plan("lookup.onnx", numbers("ids", 0));
    List<String> got = score(0, null, 7, 2L, 1.5, new BigDecimal("1.0"));
    assertEquals(asList("10.0, null", "null, null"), got.subList(0, 2));
    assertTrue(got.get(2).startsWith("null, ") && got.get(2).contains("'pick'"), got.get(2));
    assertEquals(asList("30.0, null", "null, input 'ids': 1.5 is not of type INT64", "20.0, null"), got.subList(3, 6));
  }

  @Test
  void flatArraysTakeAFixedShapeAndMisshapenOnesAreRefused() {
    plan("squares.onnx", numbers("x", 1));
    assertEquals(asList("[[1.0, 2.0], [3.0, 4.0]]"), score(asList(1, 2, 3, 4)));
    assertRefused("(x=[1, 2, 3])", () -> plan.scoreOne(model, new Object[] {asList(1, 2, 3)}));
    assertTrue(score(asList(asList(1, 2), asList(3))).get(0).contains("ragged"));
    assertTrue(score(asList(1, null, 3, 4)).get(0).contains("null is not a number"));
  }

  @Test
  void integersKeepTheirValuesOrAreRefused() {
    String[] types = {"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"};
    long[] largest = {127, 255, 32767, 65535, Integer.MAX_VALUE, 0xffffffffL, Long.MAX_VALUE};
    for (int i = 0; i < types.length; i++) {
      plan("identity-" + types[i] + ".onnx", numbers("x", 0));
      List<String> got = score(largest[i], largest[i] + 1.0, Double.NaN);
      assertEquals(Long.toString(largest[i]), got.get(0));
      assertTrue(got.get(1).contains("is not of type") && got.get(2).contains("is not of type"), got.toString());
    }
  }

  @Test
  void stringsAreUtf8() {
    plan("identity-string.onnx", new Source("x", Source.Kind.TEXT, 0));
    List<String> got = score("中文😀", new byte[] {-1}, "");
    assertEquals(asList("中文😀", ""), asList(got.get(0), got.get(2)));
    assertTrue(got.get(1).contains("not UTF-8"));
  }

  @Test
  void outputsMayBeInnerTensorsOrOfOpenRankOrWhole() {
    plan("pool.onnx", numbers("x", 2));
    assertEquals(asList("[[5.0]]"), score(asList(asList(1, 2, 5, 4, 3))));
    request.option("outputs", "product as p, y");
    request.option("whole_outputs", "TRUE");
    plan("doubled.onnx", numbers("x", 1));
    assertEquals("p", plan.columns().get(0).column);
    assertEquals(asList("[[2.0, 4.0, 6.0]], [[3.0, 5.0, 7.0]]"), score(asList(1, 2, 3)));
  }

  @Test
  void picturesGoThroughThePipeline() throws Exception {
    plan("digits", new Source("picture", Source.Kind.BINARY, 0));
    byte[] seven = Files.readAllBytes(fixture("digits/seven.png"));
    List<String> got = score(null, new byte[5], seven);
    assertEquals(asList("null", model.answer(seven)), asList(got.get(0), got.get(2)));
    assertTrue(got.get(1).contains("input 'picture'"), got.get(1));
  }

  @Test
  void mistakesAreRefusedBeforeAnyRow() {
    assertRefused("no input 'z'", () -> plan("doubled.onnx", numbers("z", 1)));
    assertRefused("factor", () -> plan("times.onnx", numbers("x", 1)));
    assertRefused("fed twice", () -> plan("doubled.onnx", numbers("x", 1), numbers("x", 1)));
    assertRefused("has strings", () -> plan("doubled.onnx", new Source("x", Source.Kind.TEXT, 1)));
    assertRefused("HALF", () -> plan("identity-float16.onnx", numbers("x", 1)));
    assertRefused("name the outputs", () -> plan("digits", numbers("picture", 3)));
    assertRefused("batch_size takes a count", () -> request.option("batch_size", "0"));
    request.output("nothing", "y");
    assertRefused("nothing", () -> plan("doubled.onnx", numbers("x", 1)));
  }
}
