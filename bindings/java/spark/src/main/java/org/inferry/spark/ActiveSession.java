package org.inferry.spark;

import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.SparkSession;

/** For the Hive function, which must also load where there is no Spark. */
public final class ActiveSession {
  private ActiveSession() {}

  /** Throws if Spark is not running, and NoClassDefFoundError if it is not there. */
  public static Configuration hadoopConfiguration() {
    return SparkSession.active().sessionState().newHadoopConf();
  }
}
