import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.inferry.Model;

/** Prints what a model's pipeline makes of a picture: Classify examples/digits examples/digits/seven.png */
public final class Classify {
  private Classify() {}

  public static void main(String[] arguments) throws IOException {
    Model model = Model.load(arguments[0]);
    System.out.println(model.answer(Files.readAllBytes(Paths.get(arguments[1]))));
  }
}
