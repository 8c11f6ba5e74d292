# Lets `inferry run`, the server and a column of strings take the letters themselves.
inputs:
  word_ids: {text: {lowercase: true, split: characters, vocabulary: letters.json, first_id: 1}}
  sequence_lengths: {length: {}}
  dropout: {constant: 1.0}
outputs:
  proj/predict:
    tag: {labels: [B-WORD, M-WORD, E-WORD], group: entities}
