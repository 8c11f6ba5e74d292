import static org.apache.spark.sql.functions.col;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.inferry.spark.Scorer;

public final class FromJava {
  public static Dataset<Row> tag(Dataset<Row> sentences, String model) {
    return Scorer.of(model)
        .input("word_ids", "ids")
        .input("sequence_lengths", col("length"))
        .constant("dropout", 1.0)
        .output("proj/predict", "tags")
        .transform(sentences);
  }
}
