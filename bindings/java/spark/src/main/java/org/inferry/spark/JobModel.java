package org.inferry.spark;

import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.logging.Logger;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.inferry.Model;
import org.inferry.ModelReference;
import org.inferry.Options;
import org.inferry.hadoop.HadoopStore;
import org.inferry.rows.LoadOptions;
import org.inferry.rows.Serialized;

/** The content that the driver found at a model's path. Executors read the path, or else the driver's copy. */
final class JobModel implements Serializable {
  private static final long serialVersionUID = 1;
  /** A copy is in the heap several times over while it is being broadcast. */
  private static final long LARGEST_COPY = Math.min(Runtime.getRuntime().maxMemory() / 16, 1L << 29);

  private final ModelReference reference;
  private final LoadOptions options;
  /** Null for a large model. Spark sends it only to an executor that asks. */
  private final Broadcast<byte[]> copy;
  private transient volatile Model model;

  JobModel(SparkSession spark, String location, LoadOptions options) {
    this.options = options;
    reference = HadoopStore.reference(location, spark.sessionState().newHadoopConf());
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    copy = reference.size() > LARGEST_COPY ? null : context.broadcast(Serialized.write(reference.withBytes()));
  }

  Model get() {
    if (model == null) model = load();
    return model;
  }

  private Model load() {
    TaskContext task = TaskContext.get();
    Options share = options.forCores(task == null ? 1 : Math.max(1, task.cpus()));
    try {
      return reference.with(share).get();
    } catch (IllegalStateException | UncheckedIOException problem) {
      if (copy == null) throw problem;
      Logger.getLogger(JobModel.class.getName()).warning("Using the driver's copy, since " + problem.getMessage());
      return Serialized.read(copy.value()).with(share).get();
    }
  }
}
