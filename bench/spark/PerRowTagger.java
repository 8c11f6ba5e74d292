import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.spark.sql.api.java.UDF1;
import org.tensorflow.Graph;
import org.tensorflow.Session;
import org.tensorflow.Tensor;
import scala.collection.Seq;

/** The usual UDF on TensorFlow's Java binding: one session for the JVM, and one run for each row. */
public final class PerRowTagger implements UDF1<Seq<Integer>, float[][]> {
  private static final long serialVersionUID = 1;
  private static Session session;

  @Override
  public float[][] call(Seq<Integer> words) throws IOException {
    int[][] row = new int[1][words.length()];
    for (int i = 0; i < row[0].length; i++) row[0][i] = words.apply(i);
    try (Tensor<?> ids = Tensor.create(row); Tensor<?> lengths = Tensor.create(new int[] {row[0].length});
        Tensor<?> keep = Tensor.create(1.0f)) {
      Session.Runner runner = session().runner().feed("word_ids", ids).feed("sequence_lengths", lengths);
      try (Tensor<?> tags = runner.feed("dropout", keep).fetch("proj/predict").run().get(0)) {
        return tags.copyTo(new float[1][row[0].length][(int) tags.shape()[2]])[0];
      }
    }
  }

  private static synchronized Session session() throws IOException {
    if (session != null) return session;
    Graph graph = new Graph();
    graph.importGraphDef(Files.readAllBytes(Paths.get(System.getProperty("tagger"))));
    // A ConfigProto under which each run stays on its task's thread: intra_op 1, inter_op -1.
    byte[] ownThread = {0x10, 1, 0x28, -1, -1, -1, -1, -1, -1, -1, -1, -1, 1};
    return session = Boolean.getBoolean("tagger.pools") ? new Session(graph) : new Session(graph, ownThread);
  }
}
