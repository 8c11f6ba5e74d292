# The names that the clients of the exported SavedModel used, so that the checkpoint needs no export.
signatures:
  market_classification:
    inputs: {textdata: words}
    outputs: {market: scores}

# What each client did to a text. Those that still send ids are answered as before.
inputs:
  textdata:
    text: {replace: [['https?://[!-~]+', '']], split: jieba, min_chars: 2, vocabulary: vocab.json, unknown: drop,
           pad: front, truncate: front}
outputs:
  market:
    classify: {labels: [other, advert], top: 2}
