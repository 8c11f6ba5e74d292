"""Answers one JSON request on standard input with Keras 2.2.4, in a Python of its own."""

import json
import sys

import numpy as np
from keras.models import load_model
from keras.preprocessing.sequence import pad_sequences
from keras.preprocessing.text import Tokenizer


def tokenize(texts, options):
    tokenizer = Tokenizer(**options)
    tokenizer.fit_on_texts(texts[::2])
    return {"file": tokenizer.to_json(), "ids": pad_sequences(tokenizer.texts_to_sequences(texts), 12).tolist()}


def predict(checkpoint, sequences):
    model = load_model(checkpoint)
    return model.predict(np.float32(pad_sequences(sequences, model.input_shape[1])), batch_size=256).tolist()


request = json.load(sys.stdin)
json.dump([{"tokenize": tokenize, "predict": predict}[name](*arguments) for name, *arguments in request], sys.stdout)
