"""The Spark part of interfaces.py: spark_row.py MODEL WIDTH FILL prints a row's milliseconds, and an answer."""

import os
import runpy
import statistics
import sys

from compare_spark import ROOT, rows_a_second
from pyspark.sql import SparkSession

ROWS = 600


def main() -> None:
    model, width, fill = sys.argv[1:]
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[1]",
        "spark.driver.extraClassPath": str(next(ROOT.glob("bindings/java/spark/target/*-all.jar"))),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    score = runpy.run_path(str(ROOT / "bindings/python/inferry/spark.py"))["score"]
    table = spark.range(0, ROWS, 1, 1).selectExpr(f"array_repeat(float({fill} + 0 * id), {width}) AS x").cache()
    table.count()
    speeds = [rows_a_second(lambda given: score(given, model).select("y"), table) for _ in range(5)]
    print(1000 / statistics.median(speeds), score(table.limit(1), model).first().y[0])
    spark.stop()


if __name__ == "__main__":
    main()
