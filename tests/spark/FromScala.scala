import org.apache.spark.sql.DataFrame
import org.inferry.spark.Scorer

object FromScala {
  def tag(sentences: DataFrame, model: String): DataFrame = {
    val scorer = Scorer.of(model)
      .input("word_ids", "ids")
      .input("sequence_lengths", sentences("length"))
      .constant("dropout", 1.0)
      .output("proj/predict", "tags")
    sentences.transform(scorer.transform(_))
  }
}
