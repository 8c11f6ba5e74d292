"""Splits a column of letters into words, with the tagger whose path is given."""

import sys

from inferry.spark import score
from pyspark.sql import SparkSession
from pyspark.sql.functions import size

session = SparkSession.builder.getOrCreate()
texts = ["theferryleavesatnoon", "wesailhomeoncalmwater"]
rows = [(text, [ord(letter) - ord("a") + 1 for letter in text]) for text in texts]
tagged = score(
    session.createDataFrame(rows, "text string, ids array<int>"),
    sys.argv[1],
    inputs={"word_ids": "ids", "sequence_lengths": size("ids")},
    constants={"dropout": 1.0},
    outputs={"proj/predict": "tags"},
)
for row in tagged.collect():
    begins = [tags[0] > 0.5 for tags in row.tags]
    print("".join(f" {letter}" if first else letter for letter, first in zip(row.text, begins, strict=True)).strip())
