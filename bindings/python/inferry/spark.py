"""Scores PySpark DataFrames inside the JVM, with the inferry-spark jar that the job was given in `--jars`.

This file needs only PySpark, so it also works alone, copied beside a job's script. Executors need no Python.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession

__all__ = ["register", "score"]


def score(
    table: DataFrame,
    model: str | os.PathLike[str],
    inputs: Mapping[str, Column | str] | Column | str | None = None,
    outputs: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
    **options: str | int | bool,
) -> DataFrame:
    """The table with a column for each output.

    `inputs` maps the model's inputs to columns, or is the column for its only input. An input that is not mentioned
    takes the column of its own name. `outputs` maps tensors to new columns, and is by default all the model's outputs.
    `options` are such as `error_column="error"` and `signature="predict"`.
    """
    scorer = _scorer(table.sparkSession, model, outputs, constants, options)
    if isinstance(inputs, Mapping):
        for name, column in inputs.items():
            scorer.input(name, _java_column(column))
    elif inputs is not None:
        scorer.input(_java_column(inputs))
    return DataFrame(scorer.transform(table._jdf), table.sparkSession)


def register(
    spark: SparkSession,
    function: str,
    model: str | os.PathLike[str],
    inputs: Sequence[str] = (),
    outputs: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
    **options: str | int | bool,
) -> None:
    """Defines a SQL function whose arguments feed `inputs`, which are by default all but the constants."""
    scorer = _scorer(spark, model, outputs, constants, options)
    gateway: Any = spark.sparkContext._gateway
    names = [inputs] if isinstance(inputs, str) else inputs
    arguments = gateway.new_array(gateway.jvm.java.lang.String, len(names))
    for index, name in enumerate(names):
        arguments[index] = name
    scorer.register(spark._jsparkSession, function, arguments)


def _scorer(
    spark: SparkSession,
    model: str | os.PathLike[str],
    outputs: Mapping[str, str] | None,
    constants: Mapping[str, Any] | None,
    options: Mapping[str, str | int | bool],
) -> Any:
    jvm: Any = getattr(spark, "_jvm", None)
    if jvm is None:
        raise RuntimeError("inferry cannot score from a Spark Connect client. Use SQL's USING inferry there.")
    # Py4J takes a name that is no class for a package's.
    if type(jvm.org.inferry.spark.Scorer).__name__ == "JavaPackage":
        raise RuntimeError("Spark does not have inferry's jar. Start it with --jars inferry-spark-VERSION-all.jar.")
    scorer = jvm.org.inferry.spark.Scorer.of(os.fspath(model))
    for tensor, column in (outputs or {}).items():
        scorer.output(tensor, column)
    for name, value in (constants or {}).items():
        scorer.constant(name, value.tolist() if hasattr(value, "tolist") else value)
    for name, setting in options.items():
        scorer.option(name, str(setting).lower() if isinstance(setting, bool) else str(setting))
    return scorer


def _java_column(column: Column | str) -> Any:
    return column if isinstance(column, str) else column._jc
