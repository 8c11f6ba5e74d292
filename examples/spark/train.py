"""Trains a tiny BiLSTM to split runs of letters into words. Writes the frozen graph and TensorFlow's answers.

Needs TensorFlow 1.14. Each letter is tagged as a word's beginning, middle or end. The ids of a to z are 1 to 26.
"""

from __future__ import annotations

import random
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).parent
WORDS = ["the", "ferry", "leaves", "at", "noon", "boat", "is", "late", "we", "sail", "home", "on", "calm", "water"]
BATCH = 32
LONGEST = 30


def sentence() -> tuple[list[int], list[int]]:
    """Gives the letters' ids, and their tags."""
    words = random.choices(WORDS, k=random.randint(1, 5))
    ids = [ord(letter) - ord("a") + 1 for letter in "".join(words)]
    return ids, [tag for word in words for tag in [0, *[1] * (len(word) - 2), 2]]


def padded(rows: list[list[int]]) -> list[list[int]]:
    return [row + [0] * (LONGEST - len(row)) for row in rows]


def main() -> None:
    random.seed(0)
    tf.set_random_seed(0)
    ids = tf.placeholder(tf.int32, [None, None], "word_ids")
    lengths = tf.placeholder(tf.int32, [None], "sequence_lengths")
    kept = tf.placeholder(tf.float32, [], "dropout")
    letters = tf.nn.dropout(tf.nn.embedding_lookup(tf.get_variable("letters", [27, 12]), ids), kept)
    cells = [tf.nn.rnn_cell.LSTMCell(16) for _ in range(2)]
    states, _ = tf.nn.bidirectional_dynamic_rnn(*cells, letters, lengths, dtype=tf.float32)
    with tf.variable_scope("proj"):
        logits = tf.layers.dense(tf.concat(states, 2), 3)
        predict = tf.nn.softmax(logits, name="predict")
    tags = tf.placeholder(tf.int32, [None, None])
    loss = tf.losses.sparse_softmax_cross_entropy(tags, logits, tf.sequence_mask(lengths, LONGEST, tf.float32))
    step = tf.train.AdamOptimizer(0.02).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(250):
            rows = [sentence() for _ in range(BATCH)]
            texts = [row for row, _ in rows]
            feeds: dict[Any, Any] = {ids: padded(texts), lengths: [len(text) for text in texts], kept: 0.9}
            session.run(step, {**feeds, tags: padded([row for _, row in rows])})
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["proj/predict"])
        (FOLDER / "tagger.pb").write_bytes(frozen.SerializeToString())

        feeds[kept] = 1.0
        (FOLDER / "case").mkdir(exist_ok=True)
        np.savez_compressed(FOLDER / "case/inputs.npz", **{tensor.name: value for tensor, value in feeds.items()})
        np.savez_compressed(FOLDER / "case/outputs.npz", **{predict.name: session.run(predict, feeds)})


if __name__ == "__main__":
    main()
