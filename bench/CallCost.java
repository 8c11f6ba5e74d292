import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.util.Arrays;
import java.util.Collections;
import java.util.concurrent.Callable;
import org.inferry.Model;
import org.inferry.Options;

/** The Java half of call_cost.py: prints microseconds a call for inferry and for ONNX Runtime. */
public final class CallCost {
  private static final int ROUNDS = 9;
  private static final long ROUND_NANOSECONDS = 200_000_000;

  private CallCost() {}

  private static double microseconds(float answer, Callable<float[][]> call) throws Exception {
    long start = System.nanoTime();
    int calls = 0;
    for (; System.nanoTime() - start < ROUND_NANOSECONDS; calls += 10) {
      for (int i = 0; i < 10; i++) {
        if (!(Math.abs(call.call()[0][0] / answer - 1) < 1e-4)) throw new AssertionError("the answer is wrong");
      }
    }
    return (System.nanoTime() - start) / 1e3 / calls;
  }

  public static void main(String[] arguments) throws Exception {
    int width = Integer.parseInt(arguments[1]);
    int outputs = Integer.parseInt(arguments[2]);
    float answer = Float.parseFloat(arguments[3]);
    float[][] x = new float[1][width];
    Arrays.fill(x[0], 0.5f);
    Model model = Model.load(arguments[0], Options.DEFAULT.threads(1));
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    options.setIntraOpNumThreads(1);
    OrtSession peer = environment.createSession(arguments[0], options);

    double[][] times = new double[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      times[0][round] = microseconds(
          answer, () -> model.run(Collections.singletonMap("x", x)).get("y").copyTo(new float[1][outputs]));
      times[1][round] = microseconds(answer, () -> {
        try (OnnxTensor input = OnnxTensor.createTensor(environment, x);
            OrtSession.Result result = peer.run(Collections.singletonMap("x", input))) {
          return (float[][]) result.get(0).getValue();
        }
      });
    }
    for (double[] turns : times) {
      Arrays.sort(turns);
      System.out.println(turns[ROUNDS / 2]);
    }
  }
}
