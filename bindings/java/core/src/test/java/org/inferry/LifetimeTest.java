package org.inferry;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(300)
class LifetimeTest {
  /** The heap is of a fixed size and touched at the start, so only native memory moves this. */
  private static long residentMegabytes() throws IOException {
    return Long.parseLong(Files.readAllLines(Paths.get("/proc/self/statm")).get(0).split(" ")[1]) / 256;
  }

  private static FutureTask<Long> counting(Model model, long turns) {
    return new FutureTask<>(() -> model.run(Collections.singletonMap("turns", turns)).get("total").longValue());
  }

  @Test
  void aMillionCallsWithNothingClosedKeepMemoryFlat() throws Exception {
    Model model = Fixtures.load("doubled.onnx");
    long before = 0;
    for (int call = 0; call < 1_100_000; call++) {
      if (call == 100_000) before = residentMegabytes();
      assertEquals(3, Fixtures.atOne(model));
    }
    assertTrue(residentMegabytes() - before < 30, "from " + before + " to " + residentMegabytes());
  }

  @Test
  void aThousandModelsThatAreNeverClosedAreFreed() throws Exception {
    long before = residentMegabytes();
    long peak = 0;
    // Each holds 8 MB, and leaves the collector almost nothing to notice.
    for (int load = 0; load < 1000; load++) {
      assertEquals(1024, Fixtures.run(Fixtures.load("heavy.onnx"), new float[1][1024]).numElements());
      peak = Math.max(peak, residentMegabytes());
    }
    assertTrue(peak - before < 400, "from " + before + " to " + peak);
  }

  @Test
  void sixteenThreadsShareAModel() throws Exception {
    Model model = Fixtures.load("doubled.onnx");
    List<FutureTask<Void>> tasks = new ArrayList<>();
    for (int thread = 1; thread <= 16; thread++) {
      int rows = thread;
      tasks.add(new FutureTask<>(() -> {
        for (int call = 0; call < 1000; call++) {
          float[][] x = new float[rows][3];
          x[rows - 1][2] = call;
          assertEquals(2 * call + 1, Fixtures.run(model, x).copyTo(new float[rows][3])[rows - 1][2]);
        }
      }, null));
      new Thread(tasks.get(thread - 1)).start();
    }
    for (FutureTask<Void> task : tasks) task.get();
  }

  @Test
  void closingDuringACallLetsItGoOnAndInterruptingEndsIt() throws Exception {
    Model model = Fixtures.load("counter.onnx");
    FutureTask<Long> endless = counting(model, Long.MAX_VALUE);
    Thread thread = new Thread(endless);
    thread.start();
    while (thread.getStackTrace().length == 0 || !thread.getStackTrace()[0].getMethodName().equals("run")
        || !thread.getStackTrace()[0].isNativeMethod()) {
      Thread.sleep(5);
    }
    model.close();
    model.close();
    assertThrows(IllegalStateException.class, () -> model.run(Collections.singletonMap("turns", 1L)));
    thread.join(200);
    assertTrue(thread.isAlive());
    thread.interrupt();
    assertInstanceOf(CancellationException.class, assertThrows(ExecutionException.class, endless::get).getCause());
  }

  @Test
  void eachClassLoaderGetsAWorkingCopy() throws Exception {
    URL[] classes = {Model.class.getProtectionDomain().getCodeSource().getLocation()};
    for (int copy = 0; copy < 2; copy++) {
      try (URLClassLoader loader = new URLClassLoader(classes, null)) {
        Class<?> type = loader.loadClass(Model.class.getName());
        assertNotSame(Model.class, type);
        Object model = type.getMethod("load", String.class).invoke(null, Fixtures.path("counter.onnx").toString());
        Map<?, ?> outputs = (Map<?, ?>) type.getMethod("run", Map.class).invoke(model, Collections.singletonMap("turns", 5L));
        assertEquals(10L, outputs.get("total").getClass().getMethod("longValue").invoke(outputs.get("total")));
        ((AutoCloseable) model).close();
      }
      System.gc();
    }
  }
}
