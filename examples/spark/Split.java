import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.inferry.Graph;
import org.inferry.Session;
import org.inferry.Tensor;

/** Splits a run of letters into words: Split examples/spark/tagger.pb theboatislate */
public final class Split {
  private static final int TAGS = 3; // A word's beginning, middle and end.

  private Split() {}

  public static void main(String[] arguments) throws IOException {
    Graph graph = new Graph();
    graph.importGraphDef(Files.readAllBytes(Paths.get(arguments[0])));
    Session session = new Session(graph);

    String letters = arguments[1];
    int[] ids = letters.chars().map(letter -> letter - 'a' + 1).toArray();
    Session.Runner runner = session.runner().feed("word_ids", Tensor.create(new int[][] {ids}));
    runner.feed("sequence_lengths", Tensor.create(new int[] {ids.length})).feed("dropout", Tensor.create(1.0f));
    float[][] tags = runner.fetch("proj/predict").run().get(0).copyTo(new float[1][ids.length][TAGS])[0];

    StringBuilder words = new StringBuilder();
    for (int at = 0; at < ids.length; at++) words.append(tags[at][0] > 0.5 ? " " : "").append(letters.charAt(at));
    System.out.println(words.toString().trim());
  }
}
