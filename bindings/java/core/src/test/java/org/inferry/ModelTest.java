package org.inferry;

import static org.inferry.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class ModelTest {
  @Test
  void loadsFromAPathBytesOrAStream() throws Exception {
    byte[] file = Fixtures.bytes("doubled.onnx");
    assertEquals(3, Fixtures.atOne(Fixtures.load("doubled.onnx")));
    assertEquals(3, Fixtures.atOne(Model.load(file)));
    assertEquals(3, Fixtures.atOne(Model.load(new ByteArrayInputStream(file))));
    assertEquals(
        "serving_default: [x: FLOAT [-1, 3]] -> [y: FLOAT [-1, 3]]", Model.load(file).session().signature().toString());
  }

  @Test
  void feedsAndFetchesAnyTensorInTensorFlowsManner() throws Exception {
    try (Graph graph = new Graph()) {
      graph.importGraphDef(Fixtures.bytes("doubled.onnx"));
      Session session = new Session(graph);
      Tensor<?> x = Tensor.create(new float[][] {{1, 2, 3}});
      Tensor<?> product = session.runner().feed("x", x).fetch("y").fetch("product").run().get(1);
      session.close();
      assertArrayEquals(new float[] {2, 4, 6}, product.copyTo(new float[1][3])[0]);
      assertEquals(2f, session.runner().feed("product", 1f).fetch("y").run().get(0).floatValue());
      assertTrue(session.runner().feed("x", x).keepsRowsApart());
    }
  }

  @Test
  void givesTensorFlowsRecordedAnswers() throws Exception {
    File[] cases = Fixtures.path("recorded").toFile().listFiles();
    assertTrue(cases.length > 0);
    for (File folder : cases) {
      Path path = folder.toPath();
      Model model = Model.load(path.resolve(Files.readAllLines(path.resolve("model.txt")).get(0)));
      Map<String, Map<String, Tensor<?>>> feeds = new HashMap<>();
      for (String line : Files.readAllLines(path.resolve("tensors.tsv"))) {
        String[] facts = line.split("\t", -1);
        String[] file = facts[0].split("-");
        Map<String, Tensor<?>> inputs = feeds.computeIfAbsent(file[1], key -> new HashMap<>());
        if (file[0].equals("inputs")) {
          inputs.put(facts[1], parse(facts));
          continue;
        }
        Session.Runner runner = model.session().runner().fetch(facts[1]);
        inputs.forEach(runner::feed);
        Tensor<?> expected = parse(facts);
        Tensor<?> actual = runner.run().get(0);
        assertArrayEquals(expected.shape(), actual.shape());
        assertArrayEquals((float[]) expected.data, (float[]) actual.data, 1e-5f, folder + " " + facts[0]);
      }
    }
  }

  private static Tensor<?> parse(String[] facts) {
    long[] shape =
        Arrays.stream(facts[3].split(" ")).filter(size -> !size.isEmpty()).mapToLong(Long::parseLong).toArray();
    double[] numbers = Arrays.stream(facts[4].split(" ")).mapToDouble(Double::parseDouble).toArray();
    if (facts[2].equals("INT32"))
      return Tensor.create(shape, IntBuffer.wrap(Arrays.stream(numbers).mapToInt(x -> (int) x).toArray()));
    if (facts[2].equals("INT64"))
      return Tensor.create(shape, LongBuffer.wrap(Arrays.stream(numbers).mapToLong(x -> (long) x).toArray()));
    float[] floats = new float[numbers.length];
    for (int i = 0; i < floats.length; i++) floats[i] = (float) numbers[i];
    return Tensor.create(shape, FloatBuffer.wrap(floats));
  }

  @Test
  void runsThePipeline() throws Exception {
    String answer = Fixtures.load("digits").answer(Fixtures.bytes("digits/seven.png"));
    assertTrue(answer.startsWith("{\"digit\":[{\"label\":\"seven\""), answer);
    List<Supplier<String>> answers = Fixtures.load("digits").answerAll(
        Arrays.asList(new byte[][] {new byte[3]}, new byte[][] {Fixtures.bytes("digits/seven.png")}));
    assertRefused("input 'picture'", answers.get(0)::get);
    assertEquals(answer, answers.get(1).get());
    assertRefused("input 'picture'", () -> Fixtures.load("digits").answer("not a picture"));
    assertRefused("no pipeline", () -> Fixtures.load("doubled.onnx").answer("text"));
  }

  @Test
  void mistakesGetTheEnginesMessage() {
    Model model = Fixtures.load("doubled.onnx");
    assertRefused("it is int32, but the model takes float32", () -> Fixtures.run(model, new int[1][3]));
    assertRefused("it has shape [1, 4]", () -> Fixtures.run(model, new float[1][4]));
    assertRefused("input 'x': the array is ragged", () -> Fixtures.run(model, new float[][] {{1}, {}}));
    assertRefused("named '错'", () -> model.run(Collections.singletonMap("错", 1f)));
    assertRefused("no signature 'other'", () -> model.session("other"));
    assertRefused("nowhere", () -> Model.load("nowhere"));
    assertRefused("null", () -> Model.load((byte[]) null));
    assertRefused("no device 'tpu'", () -> Model.load(Fixtures.path("doubled.onnx"), Options.DEFAULT.device("tpu")));
    assertRefused(
        "node 'pick'", () -> Fixtures.load("lookup.onnx").run(Collections.singletonMap("ids", new long[] {3})));
    assertThrows(InferryException.class, () -> Fixtures.run(model, new float[1][1][1][1][1][1][1][1][1][1][1][1][1]));
    assertThrows(RuntimeException.class, () -> Model.load(new byte[] {1, 2, 3}));
  }

  @Test
  void aDeepModelFitsASmallStack() throws Exception {
    FutureTask<Float> task = new FutureTask<>(()
                                                  -> Fixtures.load("deep.onnx")
                                                      .run(Collections.singletonMap("v0", new float[] {1}))
                                                      .get("v20000")
                                                      .floatValue());
    new Thread(null, task, "small", 512 << 10).start();
    double expected = 1;
    for (int i = 0; i < 20000; i++) expected = Math.sin(expected);
    assertEquals(expected, task.get(), 1e-5);
  }
}
