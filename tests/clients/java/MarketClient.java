import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.StatusRuntimeException;
import org.tensorflow.framework.DataType;
import org.tensorflow.framework.TensorProto;
import tensorflow.serving.Predict.PredictRequest;
import tensorflow.serving.PredictionServiceGrpc;

/** Takes PORT MODEL ROWS ID..., and prints float_val. The ids are followed by zeros up to ROWS rows of 64. */
public class MarketClient {
  public static void main(String[] words) {
    int rows = Integer.parseInt(words[2]);
    TensorProto.Builder ids = TensorProto.newBuilder().setDtype(DataType.DT_FLOAT);
    ids.getTensorShapeBuilder().addDimBuilder().setSize(rows);
    ids.getTensorShapeBuilder().addDimBuilder().setSize(64);
    for (int i = 0; i < rows * 64; i++) {
      ids.addFloatVal(3 + i < words.length ? Float.parseFloat(words[3 + i]) : 0);
    }
    PredictRequest.Builder request = PredictRequest.newBuilder().putInputs("textdata", ids.build());
    request.getModelSpecBuilder().setName(words[1]).setSignatureName("market_classification");

    ManagedChannel channel =
        ManagedChannelBuilder.forAddress("127.0.0.1", Integer.parseInt(words[0])).usePlaintext(true).build();
    PredictionServiceGrpc.PredictionServiceBlockingStub stub = PredictionServiceGrpc.newBlockingStub(channel);
    System.out.println(stub.predict(request.build()).getOutputsOrThrow("market").getFloatValList());

    // The longest failure must fit in the 8 KiB of trailers that this client accepts.
    request.getModelSpecBuilder().setName(new String(new char[3000]).replace('\0', '\u5e7f'));
    try {
      stub.predict(request.build());
    } catch (StatusRuntimeException failure) {
      System.out.println(failure.getStatus().getCode());
    }
    channel.shutdownNow();
  }
}
