#!/usr/bin/env python3
"""Scores sentences on local Spark with inferry, and with TensorFlow per row in Java and in batches in Python.

The model is a frozen tagger: word_ids, sequence_lengths and dropout in, proj/predict out. Build the jars first, with
scripts/jar.sh. Exits with status 1 if an answer differs from TensorFlow's.
"""

import argparse
import os
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyspark
from pyspark.ml.functions import predict_batch_udf
from pyspark.sql import DataFrame, SparkSession, functions

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "build/bench/spark"
TOKENS = 64
Way = Callable[[DataFrame], DataFrame]


def java_rival() -> list[Path]:
    """TensorFlow's jars, and one of the per-row UDF."""
    jars = [CACHE / f"{name}-1.15.0.jar" for name in ("libtensorflow", "libtensorflow_jni")]
    for jar in jars:
        if not jar.exists():
            copy = ["mvn", "--batch-mode", "--quiet", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"]
            artifact = "org.tensorflow:" + jar.stem.replace("-", ":")
            subprocess.run([*copy, f"-Dartifact={artifact}", f"-DoutputDirectory={CACHE}"], check=True)
    path = f"{jars[0]}:{Path(pyspark.__file__).parent}/jars/*"
    source = ROOT / "bench/spark/PerRowTagger.java"
    subprocess.run(["javac", "-proc:none", "-cp", path, "-d", CACHE / "classes", source], check=True)
    return [*jars, CACHE / "classes"]


def python_rival(model: Path, batch_size: int) -> Way:
    def load() -> Callable[[Any], Any]:
        import tensorflow as tf

        graph = tf.Graph()
        with graph.as_default():
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(model.read_bytes()), name="")
        threads = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
        session = tf.compat.v1.Session(graph=graph, config=threads)

        def predict(ids: Any) -> Any:
            feeds = {"word_ids:0": ids, "sequence_lengths:0": np.full(len(ids), TOKENS), "dropout:0": 1.0}
            return session.run("proj/predict:0", feeds).reshape(len(ids), -1)

        return predict

    floats = pyspark.sql.types.ArrayType(pyspark.sql.types.FloatType())
    function = predict_batch_udf(load, return_type=floats, batch_size=batch_size, input_tensor_shapes=[[TOKENS]])
    return lambda table: table.select(function("ids").alias("tags"))


def sentences(spark: SparkSession, count: int, partitions: int) -> DataFrame:
    ids = f"transform(sequence(1, {TOKENS}), i -> 1 + pmod(hash(id, i), 999)) AS ids"
    table = spark.range(0, count, 1, partitions).selectExpr(ids).cache()
    table.count()
    return table


def rows_a_second(way: Way, table: DataFrame) -> float:
    start = time.perf_counter()
    way(table).write.format("noop").mode("overwrite").save()
    seconds = time.perf_counter() - start
    return float(table.count() / seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--rows", type=int, default=30_000, help="the per-row UDF gets a sixth of them")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=256, help="of predict_batch_udf")
    parser.add_argument("--pools", action="store_true", help="leave TensorFlow in Java its default thread pools")
    args = parser.parse_args()
    model = args.model.resolve()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, TF_CPP_MIN_LOG_LEVEL="3")
    jars = [*ROOT.glob("bindings/java/spark/target/*-all.jar"), *java_rival()]
    settings: dict[str, Any] = {
        "spark.master": f"local[{args.cores}]",
        "spark.driver.extraClassPath": ":".join(map(str, jars)),
        "spark.driver.extraJavaOptions": f"'-Dtagger={model}' -Dtagger.pools={args.pools}",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.udf.registerJavaFunction("per_row", "PerRowTagger", "array<array<float>>")
    score = runpy.run_path(str(ROOT / "bindings/python/inferry/spark.py"))["score"]
    inputs = {"word_ids": "ids", "sequence_lengths": functions.size("ids")}
    ways: dict[str, Way] = {
        "inferry": lambda table: score(table, model, inputs, {"proj/predict": "tags"}, {"dropout": 1}).select("tags"),
        "predict_batch_udf": python_rival(model, args.batch_size),
        "per-row UDF": lambda table: table.selectExpr("per_row(ids) AS tags"),
    }
    few, some, many = (sentences(spark, count, args.cores) for count in (200, args.rows // 6, args.rows))
    answers = {name: np.ravel([row.tags for row in way(few).collect()]) for name, way in ways.items()}
    speeds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(args.rounds):
        for name, way in ways.items():
            speeds[name].append(rows_a_second(way, some if name == "per-row UDF" else many))
            print(f"{name}: {speeds[name][-1]:,.0f} rows a second", file=sys.stderr, flush=True)
    spark.stop()

    print("| Way | Rows a second | Each round | inferry's ratio | Difference |\n| --- | ---: | --- | ---: | ---: |")
    errors = {name: float(np.abs(answer - answers["inferry"]).max()) for name, answer in answers.items()}
    for name, rounds in speeds.items():
        speed = statistics.median(rounds)
        ratio = statistics.median(speeds["inferry"]) / speed
        print(f"| {name} | {speed:,.0f} | {[round(each) for each in rounds]} | {ratio:.1f}x | {errors[name]:.0e} |")
    return 0 if all(error < 1e-4 for error in errors.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
