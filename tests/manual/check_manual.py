"""The manual's snippets and examples that need a compiler, a framework, Spark or an emulator."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from blocks import ROOT, assert_prints, blocks, transcript
from furniture import furnish

JARS = ROOT / "bindings/java"
FOR_SPARK = {
    "PYTHONPATH": str(ROOT / "build/release/python"),
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
}


def output_of(*command, cwd, **variables):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


# By heading: the variable that names a Python with the framework, what the user's script has done, and the model.
USERS = {
    "Keras": (
        "INFERRY_TF1_PYTHON",
        "import keras; x = np.arange(128).reshape(2, 64) % 9; L = keras.layers\n"
        "model = keras.Sequential([L.Embedding(9, 4, input_length=64), L.LSTM(3)]); model.save('m.h5')",
        "m.h5",
    ),
    "A TensorFlow 2 SavedModel": (
        "INFERRY_TF2_PYTHON",
        "import tensorflow as tf; x = np.float32([[1, 2]]); root = tf.Module()\n"
        "root.f = tf.function(lambda tokens: {'a': tf.sin(tokens), 'b': tokens > 1})\n"
        "signature = root.f.get_concrete_function(tf.TensorSpec([None, 2], name='tokens'))\n"
        "tf.io.gfile.rmtree('saved_model'); tf.saved_model.save(root, 'saved_model', signature)",
        "saved_model",
    ),
    "A TensorFlow session or frozen graph": (
        "INFERRY_TF1_PYTHON",
        "import tensorflow as tf; x = np.arange(10).reshape(2, 5); session = tf.Session()\n"
        "tf.import_graph_def(tf.GraphDef.FromString(open('tagger.pb', 'rb').read()), name='')",
        "tagger.pb",
    ),
    "MXNet": (
        "INFERRY_MXNET_PYTHON",
        "import mxnet as mx; x = np.load('examples/mxnet-model-server/case/inputs.npz')['data']\n"
        "module = mx.mod.Module.load('ssd', 0, label_names=[]); module.bind([('data', x.shape)], for_training=False)",
        "ssd-symbol.json",
    ),
    "OpenVINO": (
        "PYTHON",
        "import openvino as ov; core = ov.Core(); x = np.random.rand(2, 1, 16, 16).astype('f')\n"
        "ov.save_model(core.read_model('model.onnx'), 'model.xml')",
        "model.xml",
    ),
    "ONNX Runtime": (
        "",
        "import onnxruntime; x = np.random.rand(2, 1, 16, 16).astype('f')\n"
        "session = onnxruntime.InferenceSession('model.onnx')",
        "model.onnx",
    ),
    "PyTorch, exported to ONNX": (
        "PYTHON",
        "import torch; x = np.random.rand(2, 4).astype('f'); model = torch.nn.Linear(4, 3)\n"
        "torch.onnx.export(model, (torch.from_numpy(x),), 'm.onnx', dynamo=False)",
        "m.onnx",
    ),
}


@pytest.mark.parametrize("block", [block for block in blocks("python") if block.page == "docs/checking.md"], ids=str)
def test_saving_a_case(inferry, tmp_path, block):
    variable, script, model = USERS[block.heading]
    if variable and variable not in os.environ:
        pytest.skip(f"${variable} is not set")
    furnish(tmp_path, block.page, inferry)
    (tmp_path / "case").mkdir()
    python = os.environ.get(variable, sys.executable)
    output_of(python, "-c", f"import numpy as np\n{script}\n{block.code}", cwd=tmp_path)
    inferry.succeeds("check", tmp_path / model, tmp_path / "case")


C_START = "#include <stdio.h>\n#include <inferry/inferry.h>\nfloat pixels[256];\n"
CPP_START = """#include <fstream>
#include <inferry/core.h>
auto model = inferry::Core().compile_model(inferry::Core().read_model("examples/digits"));
float pixels[256];
std::ifstream seven("examples/digits/seven.png");
std::string png_bytes(std::istreambuf_iterator<char>(seven), {});
"""
JAVA_START = """import java.nio.file.*; import java.util.*; import org.inferry.*;
class Snippet { public static void main(String[] arguments) throws Exception {
"""


@pytest.mark.parametrize(
    ("language", "block"), [(language, block) for language in ("c", "cpp") for block in blocks(language)], ids=str
)
def test_c_and_cpp(inferry, tmp_path, language, block):
    furnish(tmp_path, block.page, inferry)
    end = re.match(r"(#include.*\n|\n)*", block.code).end()
    includes, body = block.code[:end], block.code[end:]
    start = C_START if language == "c" else CPP_START
    (tmp_path / f"snippet.{language}").write_text(
        block.code if "main(" in body else f"{includes}{start}int main() {{\n{body}}}\n"
    )
    compiler = ["cc", "-std=c99"] if language == "c" else ["c++", "-std=c++20"]
    library = inferry.path.parents[1] / "lib"
    output_of(*compiler, f"snippet.{language}", f"-I{ROOT}/include", f"-L{library}", "-linferry", cwd=tmp_path)
    output_of("sh", "-c", "./a.out 2>errors && test ! -s errors", cwd=tmp_path, LD_LIBRARY_PATH=str(library))


@pytest.mark.parametrize("block", [block for block in blocks("java") if block.page == "docs/java.md"], ids=str)
def test_java(inferry, tmp_path, block):
    furnish(tmp_path, block.page, inferry)
    (tmp_path / "Snippet.java").write_text(JAVA_START + block.code.replace("/models/", "") + "}}")
    output_of("java", "-cp", JARS / "core/target/inferry-0.1.0.jar", "Snippet.java", cwd=tmp_path)


SPARK_START = """
from pyspark.sql import SparkSession
from pyspark.sql.functions import size
spark = SparkSession.builder.master("local[1]").enableHiveSupport().getOrCreate()
sentences = spark.createDataFrame([(0, [23, 5])], "id int, ids array<int>")
sentences.createTempView("sentences")
"""
SPARK_END = """
for table in (tagged, spark.table("tagged")):
    print([letter.index(max(letter)) for letter in table.first().tags])
"""


HIVE_START = f"""
seven = open("{ROOT}/examples/digits/seven.png", "rb").read()
spark.createDataFrame([[seven]], "picture binary").createTempView("pictures")
"""
SPARK_JAVA = """import static org.apache.spark.sql.functions.*; import org.apache.spark.sql.*;
import org.inferry.spark.Scorer;
public class Job {{ public static void main(String[] arguments) {{
SparkSession spark = SparkSession.builder().master("local[1]").getOrCreate();
Dataset<Row> sentences = spark.sql("SELECT array(23, 5) AS ids");
sentences.createOrReplaceTempView("sentences");
String path = "hdfs:///models/tagger.pb";
{}{}
Row row = tagged.select("tags").first();
Row called = spark.sql("SELECT tag(ids, size(ids)) FROM sentences").first();
System.out.println(row.getList(0).size() + " " + row.equals(called));
}}}}
"""
SPARK_JAR = JARS / "spark/target/inferry-spark-0.1.0-all.jar"
needs_spark = pytest.mark.skipif(not shutil.which("spark-submit"), reason="spark-submit is not on PATH")


def spark_blocks(language):
    return [block.code for block in blocks(language) if block.page == "docs/spark.md"]


def with_local_models(code):
    return code.replace("hdfs:///models/digits", f"{ROOT}/examples/digits").replace(
        "hdfs:///models", f"{ROOT}/examples/spark"
    )


@needs_spark
def test_pyspark_sql_and_hive(tmp_path):
    [python], [view, hive] = spark_blocks("python"), spark_blocks("sql")
    job = f"{SPARK_START}{python}spark.sql({view!r}){SPARK_END}{HIVE_START}"
    job += f"print(*[spark.sql(statement).collect() for statement in {hive.split(';')[:-1]!r}][2:], sep='\\n')"
    (tmp_path / "job.py").write_text(with_local_models(job))
    (tmp_path / SPARK_JAR.name).symlink_to(SPARK_JAR)
    printed = output_of("spark-submit", "--jars", SPARK_JAR, "job.py", cwd=tmp_path, **FOR_SPARK)
    assert_prints(printed, '[0, 2]\n[0, 2]\n[Row(...=[[0.99...]])]\n[Row(...[{"label":"seven"...error=None))]')


@needs_spark
def test_spark_from_java(tmp_path):
    (tmp_path / "Job.java").write_text(with_local_models(SPARK_JAVA.format(*spark_blocks("java"))))
    (tmp_path / SPARK_JAR.name).symlink_to(SPARK_JAR)
    home = os.environ.get("SPARK_HOME") or output_of("find_spark_home.py", cwd=tmp_path).strip()
    output_of("javac", "-proc:none", "-cp", f"{SPARK_JAR}:{home}/jars/*", "Job.java", cwd=tmp_path)
    output_of("jar", "--create", "--file=job.jar", "--main-class=Job", "Job.class", cwd=tmp_path)
    assert output_of("sh", "-c", *spark_blocks("sh"), cwd=tmp_path, **FOR_SPARK) == "2 true\n"


def test_the_gpu_page_on_opencl(inferry, tmp_path):
    if "opencl:0" not in inferry.succeeds("devices"):
        pytest.skip("there is no OpenCL device")
    furnish(tmp_path, "docs/gpu.md", inferry)
    inferry.succeeds("init", tmp_path / "model.onnx")
    commands = next(block.code for block in blocks("sh") if block.page == "docs/gpu.md")
    path = f"{inferry.path.parent}:{os.environ['PATH']}"
    assert "gpu:0" in output_of("sh", "-ec", commands, cwd=tmp_path, PATH=path, INFERRY_GPUS="opencl:0")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        pytest.param(command, shown, id=command.split()[0])
        for block in blocks("console")
        for command, shown in transcript(block)
        if re.match(r"java |spark-submit |examples/", command)
    ],
)
def test_examples(command, shown):
    if command.startswith("spark-submit") and not shutil.which("spark-submit"):
        pytest.skip("spark-submit is not on PATH")
    if command.startswith("examples/arm") and not list(ROOT.glob("build/armv7/*.tar.gz")):
        pytest.skip("scripts/cross.sh armv7 has not been run")
    assert_prints(output_of("bash", "-c", command, cwd=ROOT, **FOR_SPARK), shown)
