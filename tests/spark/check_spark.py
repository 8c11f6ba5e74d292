"""Real Spark, with two executor processes and Hive support, reading models from real HDFS. All of it is on loopback.

scripts/checks/spark.sh runs this once for each Spark. The expected values are TensorFlow's recorded answers.
"""

import datetime
import decimal
import importlib.util
import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyspark
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SEEDS = ROOT.parent / "shared/corpus/seeds"
FIXTURES = ROOT / "build/java/fixtures"
SPARK_HOME = Path(pyspark.__file__).parent
(JAR,) = ROOT.glob("bindings/java/spark/target/*-all.jar")
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
# A name service that only the session's own configuration defines.
TAGGER = "hdfs://models/tagger/model.pb"

# Loaded as a lone file, without the native package around it.
_spec = importlib.util.spec_from_file_location("inferry_spark", ROOT / "bindings/python/inferry/spark.py")
inferry_spark = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(inferry_spark)
score, register = inferry_spark.score, inferry_spark.register


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def name_node(folder):
    jars = f"{os.environ['INFERRY_HDFS_JARS']}/*"
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", folder, HERE / "MiniHdfs.java"], check=True)
    with (folder / "hdfs.log").open("w") as log:
        command = [*JAVA, "-cp", f"{folder}:{jars}", "MiniHdfs", folder / "hdfs"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, cwd=folder) as hdfs:
            port = hdfs.stdout.readline()
            assert port, (folder / "hdfs.log").read_text()
            yield f"127.0.0.1:{int(port)}"


@pytest.fixture(scope="module")
def programs(folder):
    """Users' code, compiled against this Spark."""
    classes, path = folder / "classes", f"{JAR}:{SPARK_HOME}/jars/*"
    sources = [HERE / "Migrated.java", HERE / "FromJava.java"]
    subprocess.run(["javac", "-proc:none", "-nowarn", "-cp", path, "-d", classes, *sources], check=True)
    scalac = [*JAVA, "-cp", path, "scala.tools.nsc.Main", "-usejavacp"]
    subprocess.run([*scalac, "-d", classes, HERE / "FromScala.scala"], check=True)
    subprocess.run(["jar", "cf", folder / "programs.jar", "-C", classes, "."], check=True)
    return folder / "programs.jar"


@pytest.fixture(scope="module")
def spark(folder, name_node, programs):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    quick = " ".join(JAVA[1:])
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.jars": f"{JAR},{programs}",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": f"{quick} -Dderby.system.home={folder}",
        "spark.executor.extraJavaOptions": f"{quick} -Djava.io.tmpdir={folder}",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.cores.max": "2",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    }
    session = SparkSession.builder.config(map=settings).enableHiveSupport().getOrCreate()
    hadoop = session.sparkContext._jsc.hadoopConfiguration()
    hadoop.set("dfs.nameservices", "models")
    hadoop.set("dfs.ha.namenodes.models", "only")
    hadoop.set("dfs.namenode.rpc-address.models.only", name_node)
    provider = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
    hadoop.set("dfs.client.failover.proxy.provider.models", provider)
    hadoop.set("dfs.replication", "1")
    upload(session, SEEDS / "tagger", "hdfs://models/tagger")
    session.sql("CREATE TEMPORARY FUNCTION score AS 'org.inferry.hive.Score'")
    yield session
    session.stop()


def upload(spark, source, target):
    path = spark._jvm.org.apache.hadoop.fs.Path
    system = path(target).getFileSystem(spark.sparkContext._jsc.hadoopConfiguration())
    system.copyFromLocalFile(False, True, path(str(source)), path(target))
    return target


def recorded(case, index=0):
    return [dict(np.load(SEEDS / case / f"{side}-{index}.npz")) for side in ("inputs", "outputs")]


@pytest.fixture(scope="module")
def tagged():
    """The ids, length and tags of each recorded sentence."""
    runs = [recorded("tagger", index) for index in range(2)]
    columns = [(given["word_ids"], given["sequence_lengths"], got["proj/predict"]) for given, got in runs]
    return [row for run in columns for row in zip(*run, strict=True)]


def sentences(spark, tagged, count=200, partitions=4):
    """Row n is the sentence n modulo their count."""
    which = (F.col("id") % len(tagged)).cast("int")
    ids = F.array(*[F.lit(words.tolist()) for words, _, _ in tagged])[which]
    length = F.lit([int(length) for _, length, _ in tagged])[which]
    return spark.range(0, count, 1, partitions).select("id", ids.alias("ids"), length.alias("length"))


def tag(table, **options):
    inputs = {"word_ids": "ids", "sequence_lengths": F.col("length")}
    return score(table, TAGGER, inputs, {"proj/predict": "tags"}, {"dropout": 1.0}, **options)


def assert_tagged(rows, tagged, count=200):
    assert [row.id for row in rows] == list(range(count))
    for row in rows:
        np.testing.assert_allclose(row.tags, tagged[row.id % len(tagged)][2], atol=1e-5)


def executors(spark):
    """The process ids of this application's executors."""
    application = spark.sparkContext.applicationId
    children = Path(f"/proc/{spark.sparkContext._gateway.proc.pid}/task").glob("*/children")
    pids = [int(pid) for file in children for pid in read_if_alive(file).split()]
    return [pid for pid in pids if application in read_if_alive(Path(f"/proc/{pid}/cmdline"))]


def read_if_alive(file):
    try:
        return file.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def used_the_drivers_copy(spark):
    logs = list(SPARK_HOME.glob(f"work/{spark.sparkContext.applicationId}/*/stderr"))
    assert len(logs) >= 2
    return any("Using the driver's copy" in log.read_text() for log in logs)


def test_both_executors_read_the_tagger_from_hdfs(spark, tagged):
    scored = tag(sentences(spark, tagged))
    assert scored.dtypes[-1] == ("tags", "array<array<float>>")
    assert_tagged(scored.collect(), tagged)
    maps = [Path(f"/proc/{pid}/maps").read_text() for pid in executors(spark)]
    assert ["libinferry_jni" in text for text in maps] == [True, True]
    assert not used_the_drivers_copy(spark)


@pytest.mark.parametrize("program", ["FromJava", "FromScala"])
def test_java_and_scala(spark, tagged, program):
    scored = getattr(spark._jvm, program).tag(sentences(spark, tagged)._jdf, TAGGER)
    assert_tagged(pyspark.sql.DataFrame(scored, spark).collect(), tagged)


def test_code_for_tensorflows_binding(spark, tagged):
    words, _, tags = tagged[-1]
    ids = spark.sparkContext._gateway.new_array(spark._jvm.int, len(words))
    for index, word in enumerate(words.tolist()):
        ids[index] = word
    got = spark._jvm.Migrated(TAGGER, spark.sparkContext._jsc.hadoopConfiguration()).tag(ids)
    np.testing.assert_allclose([list(step) for step in got], tags, atol=1e-5)


def test_sql_view_function_and_hive_function(spark, tagged):
    sentences(spark, tagged).createOrReplaceTempView("sentences")
    spark.sql(f"""
        CREATE TEMPORARY VIEW scored USING inferry OPTIONS (
          model '{TAGGER}', query 'SELECT id, ids AS word_ids, length AS sequence_lengths FROM sentences',
          constants 'dropout=1.0', outputs 'proj/predict AS tags')""")
    register(spark, "tag", TAGGER, constants={"dropout": 1.0})
    hive = f"score('{TAGGER}', 'word_ids', ids, 'sequence_lengths', length, 'dropout', 1.0)"
    for query in ("tags FROM scored", "tag(ids, length) AS tags FROM sentences", f"{hive} AS tags FROM sentences"):
        assert_tagged(spark.sql(f"SELECT id, {query}").collect(), tagged)


def test_nulls_and_bad_rows(spark, tagged):
    ids = F.when(F.col("id") == 7, F.lit([10**6] * 12)).when(F.col("id") != 3, F.col("ids"))
    table = sentences(spark, tagged, 20, 1).withColumn("ids", ids)
    table.createOrReplaceTempView("spoiled")
    register(spark, "try_tag", TAGGER, outputs={"proj/predict": "tags"}, constants={"dropout": 1}, error_column="error")
    options = "map('error_column', 'error', 'outputs', 'proj/predict AS tags')"
    hive = f"score('{TAGGER}', 'word_ids', ids, 'sequence_lengths', length, 'dropout', 1.0, {options})"
    calls = [f"SELECT id, r.* FROM (SELECT id, {call} AS r FROM spoiled)" for call in ("try_tag(ids, length)", hive)]
    for scored in (tag(table, error_column="error"), *map(spark.sql, calls)):
        rows = scored.collect()
        assert [row.id for row in rows if row.tags is None] == [3, 7]
        assert [row.id for row in rows if row.error] == [7]
        assert "1000000" in rows[7].error
        np.testing.assert_allclose(rows[8].tags, tagged[3][2], atol=1e-5)
    with pytest.raises(Exception, match=re.escape("the row at position 7 of partition 0 (id=7, ids=[1000000, ")):
        tag(table).collect()


def test_mistakes_fail_on_the_driver(spark, tagged):
    table = sentences(spark, tagged)
    for words, call in {
        "cannot be read": lambda: score(table, "hdfs://models/nothing.pb"),
        "word_ids": lambda: score(table, TAGGER),
        "'tags' already": lambda: tag(table.withColumn("TAGS", F.lit(1))),
        "of type date": lambda: tag(table.withColumn("length", F.current_date())),
        "colour": lambda: tag(table, colour="red"),
    }.items():
        with pytest.raises(Exception, match=words):
            call()


def test_vectors_and_other_columns(spark):
    kept = (datetime.datetime(2020, 1, 2, 3), decimal.Decimal("1.5"), {"k": [1, None]}, bytearray(b"\xff"))
    rows = [(Vectors.dense(1, 2, 3), *kept), (Vectors.sparse(3, {1: 5}), *kept), (None, None, None, None, None)]
    table = spark.createDataFrame(rows, ["features", "a.b", "c`d", "e", "f"])
    got = score(table, (FIXTURES / "doubled.onnx").as_uri(), "features").collect()
    assert [row.y for row in got] == [[3, 5, 7], [1, 11, 1], None]
    assert [tuple(row)[:-1] for row in got] == rows


def test_a_stream(spark, tagged, folder):
    table = sentences(spark, tagged, 20, 1)
    table.write.parquet((folder / "stream").as_uri())
    stream = tag(spark.readStream.schema(table.schema).parquet((folder / "stream").as_uri()))
    stream.writeStream.format("memory").queryName("streamed").trigger(availableNow=True).start().awaitTermination()
    assert_tagged(spark.table("streamed").collect(), tagged, 20)


def test_a_saved_model_that_takes_text(spark):
    given, wanted = recorded("tf2_text_vectorization")
    model = upload(spark, SEEDS / "tf2_text_vectorization", "hdfs://models/saved model")
    texts = [text.decode() if isinstance(text, bytes) else text for text in given["text"].ravel().tolist()]
    table = spark.range(1).select(F.explode(F.lit(texts)).alias("text"))
    got = [row.classes for row in score(table, model).collect()]
    np.testing.assert_allclose(got, wanted["classes"], atol=1e-5)


def test_pictures_through_the_pipeline(spark):
    model = upload(spark, ROOT / "examples/digits", "hdfs://models/digits")
    pictures = spark.read.format("binaryFile").load(f"{model}/seven.png")
    pictures.createOrReplaceTempView("pictures")
    for scored in (
        score(pictures, model, "content"),
        spark.sql(f"SELECT score('{model}', content) answer FROM pictures"),
    ):
        assert json.loads(scored.first().answer)["digit"][0]["label"] == "seven"


def test_overwriting_the_model_leaves_a_job_its_version(spark):
    # Spark would fold a call on a literal on the driver.
    table = spark.range(0, 8, 1, 4).selectExpr("array_repeat(sign(id + 1), 3) AS x")
    model = upload(spark, FIXTURES / "doubled.onnx", "hdfs://models/replaced/scale.onnx")
    before = score(table, model)
    hive = table.selectExpr(f"score('{model}', x) AS y")
    upload(spark, FIXTURES / "tripled.onnx", model)
    with pytest.raises(Exception, match="has changed since"):
        hive.collect()
    assert [row.y for row in before.collect()] == [[3, 3, 3]] * 8
    assert used_the_drivers_copy(spark)
    for after in (score(table, model), table.selectExpr(f"score('{model}', x) AS y")):
        assert [row.y for row in after.collect()] == [[4, 4, 4]] * 8


def test_killing_an_executor_loses_no_row(spark, tagged):
    count, tracker = 40_000, spark.sparkContext.statusTracker()
    scored = tag(sentences(spark, tagged, count, 40)).select("id", "tags")
    victim = executors(spark)[0]
    with ThreadPoolExecutor(1) as pool:
        rows = pool.submit(scored.collect)
        stage = None
        while stage is None or stage.numCompletedTasks < 4:
            assert not rows.done(), rows.exception()
            time.sleep(0.01)
            stage = next(map(tracker.getStageInfo, tracker.getActiveStageIds()), None)
        os.kill(victim, signal.SIGKILL)
        assert_tagged(rows.result(), tagged, count)
    assert tracker.getStageInfo(stage.stageId).numFailedTasks > 0


def test_everything_listens_on_loopback(spark):
    processes = [spark.sparkContext._gateway.proc.pid, *executors(spark)]
    processes += [int(pid) for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()]
    sockets = {
        os.path.realpath(file).rpartition("/")[2] for pid in processes for file in Path(f"/proc/{pid}/fd").iterdir()
    }
    lines = [line.split() for file in Path("/proc/net").glob("tcp*") for line in file.read_text().splitlines()]
    listening = [fields[1] for fields in lines if fields[3] == "0A" and f"socket:[{fields[9]}]" in sockets]
    assert listening
    assert all(address.split(":")[0].endswith("0100007F") for address in listening), listening
