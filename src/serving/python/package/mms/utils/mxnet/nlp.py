from __future__ import annotations

import itertools
from typing import Any, Sequence

import mxnet as mx


def encode_sentences(
    sentences: Sequence[Sequence[str]],
    vocab: dict[str, int] | None = None,
    invalid_label: int = -1,
    invalid_key: str = "\n",
    start_label: int = 0,
) -> tuple[list[list[int]], dict[str, int]]:
    """Turns words into ids. Without `vocab`, one is made in the order that the words come."""
    if vocab is None:
        words = dict.fromkeys(word for sentence in sentences for word in sentence if word != invalid_key)
        ids = (number for number in itertools.count(start_label) if number != invalid_label)
        vocab = {invalid_key: invalid_label, **dict(zip(words, ids))}
    return [[vocab.get(word, invalid_label) for word in sentence] for sentence in sentences], vocab


def pad_sentence(
    sentence: Sequence[int],
    buckets: Sequence[int],
    invalid_label: int = -1,
    data_name: str = "data",
    layout: str = "NT",
) -> Any:
    """A batch of one sentence, padded at its end to the shortest bucket that holds it."""
    length = min(bucket for bucket in buckets if bucket >= len(sentence))
    ids = mx.nd.array([[*sentence, *[invalid_label] * (length - len(sentence))]])
    port = mx.io.DataDesc(data_name, (1, length) if layout == "NT" else (length, 1), layout=layout)
    return mx.io.DataBatch([ids], pad=0, bucket_key=length, provide_data=[port])
