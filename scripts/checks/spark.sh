#!/usr/bin/env bash
# Spark 4 and 3.5 with two executors, HDFS and the Hive function, against TensorFlow's recorded answers.
# $INFERRY_SPARKS names other versions. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ ! -d ../shared/corpus/seeds/tagger ]]; then
  echo "There is no ../shared/corpus/seeds/tagger: skipping Spark."
  exit
fi
scripts/jar.sh

hdfs=build/spark/hdfs
if [[ ! -f $hdfs/installed ]]; then
  for artifact in org.apache.hadoop:hadoop-client-{api,runtime,minicluster}:3.3.4 org.slf4j:slf4j-api:1.7.36 \
    commons-logging:commons-logging:1.2 log4j:log4j:1.2.17 junit:junit:4.13.2 org.mockito:mockito-core:2.28.2 \
    javax.xml.bind:jaxb-api:2.3.1 javax.activation:activation:1.1.1; do
    mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
      -Dartifact="$artifact" -DoutputDirectory="$hdfs"
  done
  touch "$hdfs/installed"
fi

for version in ${INFERRY_SPARKS:-4.3.0 3.5.10}; do
  packages=$PWD/build/spark/$version
  if [[ ! -f $packages/installed ]]; then
    build/venv/bin/python -m pip install --quiet --disable-pip-version-check --upgrade --target "$packages" \
      "pyspark==$version"
    touch "$packages/installed"
  fi
  rm -rf "$packages/pyspark/work"
  INFERRY_HDFS_JARS=$PWD/$hdfs SPARK_HOME=$packages/pyspark PYTHONPATH=$packages \
    PYSPARK_PYTHON=$PWD/build/venv/bin/python build/venv/bin/python -m pytest tests/spark/check_spark.py "$@"
done
