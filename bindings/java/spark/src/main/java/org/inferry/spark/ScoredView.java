package org.inferry.spark;

import java.util.TreeMap;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.immutable.Map;

/** Scoring in batches from SQL: CREATE TEMPORARY VIEW scored USING inferry OPTIONS (model '...', query '...'). */
public final class ScoredView implements RelationProvider, DataSourceRegister {
  @Override
  public String shortName() {
    return "inferry";
  }

  @Override
  public BaseRelation createRelation(SQLContext context, Map<String, String> parameters) {
    TreeMap<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (Iterator<Tuple2<String, String>> entries = parameters.iterator(); entries.hasNext();) {
      Tuple2<String, String> entry = entries.next();
      options.put(entry._1(), entry._2());
    }
    String model = options.remove("model");
    String query = options.remove("query");
    if (model == null || query == null) {
      throw new IllegalArgumentException("USING inferry needs OPTIONS (model 'PATH', query 'SELECT ...')");
    }
    Scorer scorer = Scorer.of(model);
    options.forEach(scorer::option);
    return new Relation(context, scorer.transform(context.sparkSession().sql(query)));
  }

  private static final class Relation extends BaseRelation implements TableScan {
    private final SQLContext context;
    private final Dataset<Row> scored;

    Relation(SQLContext context, Dataset<Row> scored) {
      this.context = context;
      this.scored = scored;
    }

    @Override
    public SQLContext sqlContext() {
      return context;
    }

    @Override
    public StructType schema() {
      return scored.schema();
    }

    /** A Dataset keeps its first plan, with any shuffle's results. A new one reads the query's tables again. */
    @Override
    public RDD<Row> buildScan() {
      return scored.as("scored").rdd();
    }
  }
}
