"""Trains a tiny BiLSTM to tell adverts from chat in Chinese. Writes the checkpoint, vocab.json and Keras's answers.

Needs TensorFlow 1.14 and jieba. The sentences are put together from the model-labelled phrases below.
"""

from __future__ import annotations

import json
import random
from pathlib import Path

import jieba
import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).parent
LENGTH = 64
THINGS = ["手表", "手机", "卫衣", "咖啡", "电脑", "耳机", "水果", "今天", "周末", "大家", "我们", "现在"]
CHAT = ["天气很好", "一起散步", "朋友聚会", "忘在家里", "心情不错", "下班回家", "看了电影", "终于找到", "有点下雨"]
ADVERTS = ["限时特惠", "全场五折", "免费包邮", "点击购买", "领取优惠券", "新品上市", "欢迎抢购", "厂家直销", "清仓甩卖"]


def sentence(phrases: list[str]) -> list[str]:
    """Gives its words, split as inferry.yaml declares."""
    parts = random.sample(THINGS, random.randint(0, 3)) + random.sample(phrases, random.randint(1, 3))
    random.shuffle(parts)
    return [word for word in jieba.cut(" ".join(parts)) if len(word) >= 2]


def main() -> None:
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    tf.set_random_seed(0)
    labels = np.arange(1024) % 2
    sentences = [sentence(ADVERTS if label else CHAT) for label in labels]
    vocabulary = {word: number for number, word in enumerate(sorted({w for words in sentences for w in words}), 1)}
    ids = tf.keras.preprocessing.sequence.pad_sequences([[vocabulary[w] for w in words] for words in sentences], LENGTH)

    layers = tf.keras.layers
    words = layers.Input((LENGTH,), name="words")
    features = layers.Bidirectional(layers.LSTM(8))(layers.Embedding(len(vocabulary) + 1, 8)(words))
    model = tf.keras.Model(words, layers.Dense(2, activation="softmax", name="scores")(features))
    model.compile(tf.keras.optimizers.Adam(0.02), "sparse_categorical_crossentropy", ["accuracy"])
    model.fit(ids, labels, batch_size=64, epochs=3, validation_split=0.25, verbose=2)

    version = FOLDER / "market/1"
    version.mkdir(parents=True, exist_ok=True)
    model.save(str(version / "checkpoint.hdf5"), include_optimizer=False)
    (version / "vocab.json").write_text(json.dumps(vocabulary, ensure_ascii=False) + "\n", encoding="utf-8")
    (FOLDER / "case").mkdir(exist_ok=True)
    np.savez_compressed(FOLDER / "case/inputs.npz", ids[-8:])
    np.savez_compressed(FOLDER / "case/outputs.npz", model.predict(ids[-8:]))


if __name__ == "__main__":
    main()
