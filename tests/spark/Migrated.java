import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.inferry.Graph;
import org.inferry.Session;
import org.inferry.Tensor;

/** A tagger as it is written for TensorFlow's Java binding, with raw types and closing. Only the imports differ. */
public final class Migrated {
  private final Session session;

  public Migrated(String location, Configuration configuration) throws IOException {
    Path path = new Path(location);
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    try (InputStream stream = path.getFileSystem(configuration).open(path)) {
      IOUtils.copy(stream, file);
    }
    Graph graph = new Graph();
    graph.importGraphDef(file.toByteArray());
    session = new Session(graph);
  }

  public float[][] tag(int[] words) {
    Tensor ids = Tensor.create(new int[][] {words});
    Tensor lengths = Tensor.create(new int[] {words.length});
    Tensor keep = Tensor.create(1.0f);
    Session.Runner runner = session.runner().feed("word_ids", ids).feed("sequence_lengths", lengths);
    Tensor result = runner.feed("dropout", keep).fetch("proj/predict").run().get(0);
    float[][][] tags = new float[1][words.length][3];
    result.copyTo(tags);
    for (Tensor tensor : new Tensor[] {ids, lengths, keep, result}) tensor.close();
    return tags[0];
  }
}
