"""Strings, and the messages and records that servers are sent."""

import tensorflow as tf

ops = tf.raw_ops
LINES = ["The  cat, the Hat ", "", " ", "Straße ΟΔΟΣ İ 猫", ",a,,b", "x" * 70]
BROKEN = [b"a\xffb\x01", b"\xe2\x82 \xf0\x9f\x98!", b"\xc0\x80\xed\xa0\x80", "é猫".encode()]


def rewriting(d):
    x = d.feed(LINES)
    return [
        [change(x, encoding) for change in (tf.strings.lower, tf.strings.upper) for encoding in ("", "utf-8")],
        tf.strings.strip(x),
        tf.strings.regex_replace(x, r"(\w)a(t)", r"\2\1", replace_global=d.flag()),
        ops.RegexReplace(input=x, pattern="[[:punct:]]|^", rewrite="_"),
        tf.strings.regex_full_match(x, r".*\s"),
        ops.RegexFullMatch(input=x, pattern="x*"),
        [tf.strings.length(x, unit) for unit in ("BYTE", "UTF8_CHAR")],
        tf.strings.substr(x[::3], d.ints(-5, 6), d.choice(3, 99), "UTF8_CHAR"),
        tf.strings.substr(x[::3], 1, -1, "UTF8_CHAR"),
        tf.strings.substr(x[0], d.ints(-9, 9, 2, 2), d.ints(-1, 4, 2, 2)),
        tf.io.decode_base64(tf.io.encode_base64(x)),
        tf.io.encode_base64(d.feed(BROKEN), pad=d.flag()),
    ]


def joining(d):
    x = d.feed([["a", "", "c"], ["dd", "e", "f"]])
    return [
        tf.strings.join([x, "-", x], d.choice("", ", ")),
        x + x[0],
        [tf.strings.reduce_join(x, axis, d.flag(), "+") for axis in (0, -1, [1, 0], [0, 1], None)],
        tf.strings.unsorted_segment_join(x, d.ints(0, 2, 2), 3, "/"),
        tf.strings.unsorted_segment_join(x, d.ints(0, 3, 2, 3), 3),
    ]


def splitting(d):
    x = d.feed(LINES[:5])
    words = tf.strings.split(x)
    return [
        words,
        [ops.StringSplitV2(input=x, sep=sep, maxsplit=most) for sep in ("", ",", "he ") for most in (-1, 1)],
        [ops.StringSplit(input=x, delimiter=", ", skip_empty=skip) for skip in (False, True)],
        tf.strings.bytes_split(x[:3]),
        tf.strings.ngrams(words, [1, 2], "_"),
        tf.strings.ngrams(words, 3, pad_values=("<", ">"), padding_width=d.choice(None, 1)),
        tf.strings.ngrams(words, 7, pad_values="-", padding_width=1, preserve_short_sequences=True),
    ]


def hashing(d):
    x = d.feed([*LINES, *("abcdefghijklmnopqrstuvwxyz0123456789"[: d.size(1, 36)] for _ in range(6))])
    return [
        tf.strings.to_hash_bucket(x, 1000003),
        tf.strings.to_hash_bucket_fast(x, 2**62 + 1),
        tf.strings.to_hash_bucket_strong(x, 99991, [d.size(), 2**40]),
    ]


def numbers(d):
    x, whole = d.feed([0.5, -1234.5678, 1e-7, 3e10], "float32"), d.ints(-999, 999, 3, dtype="int64")
    return [
        tf.as_string(x),
        tf.as_string(x, precision=2, width=9, fill="0"),
        tf.as_string(x, scientific=True),
        tf.as_string(x, shortest=True),
        tf.as_string(whole, width=d.choice(-1, 6)),
        tf.as_string(whole > 0),
        tf.strings.to_number(d.feed(["1.5", " -2e3 ", "inf", "7", ".5"])),
        tf.strings.to_number(d.feed(["12", "-007", " 0", "+3", "-0", "100"]), d.choice(tf.int32, tf.int64)),
        tf.io.decode_raw(d.feed([b"abcdefgh", b"\x00\x01\xff\xfe1234"]), d.choice("uint8", "int16", "int32"), d.flag()),
        tf.io.decode_raw(d.feed([b"abcdef", b"a"]), "uint16", fixed_length=4),
    ]


def unicode(d):
    x, broken = d.feed(LINES[:5]), d.feed(BROKEN)
    points = tf.ragged.constant([[72, 0x732B], [], [0xD800, 0x110000, 0x1F600]])
    return [
        tf.strings.unicode_decode(x, "UTF-8"),
        tf.strings.unicode_decode_with_offsets(broken, "UTF-8", replace_control_characters=d.flag()),
        tf.strings.unicode_decode(broken, "UTF-8", errors="ignore"),
        tf.strings.unicode_encode(points, "UTF-8", replacement_char=63),
        tf.strings.unicode_split(x[3:], "UTF-8"),
        tf.strings.unicode_transcode(broken, "UTF-8", "UTF-8", d.choice("replace", "ignore")),
    ]


def records(d):
    lines = d.feed(['1,2.5,"a,""b""",x', ",NA,,y", "-3,1e2,plain,z"])
    return [
        tf.io.decode_csv(lines, [[7], [0.5], ["none"], tf.constant([], tf.string)], na_value="NA"),
        tf.io.decode_csv(d.feed('a;"b;3;'), ["", 0], ";", use_quote_delim=False, select_cols=[1, 2]),
    ]


def _feature(values):
    if not values:
        return tf.train.Feature()
    kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
    return tf.train.Feature(**{kind: {"value": values}})


def _features(**lists):
    return tf.train.Features(feature={key: _feature(values) for key, values in lists.items()})


def _serialized(message):
    """An unknown field at the end keeps NumPy from cutting off zero bytes."""
    return message.SerializeToString(deterministic=True) + b"\x78\x01"


def examples(d):
    features = [
        _features(age=[d.size()], xy=d.normal(2).tolist(), tags=[b"a", b"bc"], ids=[1, 2, 3, -4]),
        _features(xy=d.normal(2).tolist(), tags=[], other=[1]),
        _features(age=[0], xy=[0.0, 1.0], tags=[b""], ids=[2**40, 5]),
    ]
    x = d.feed([_serialized(tf.train.Example(features=feature)) for feature in features])
    wanted = {
        "age": tf.io.FixedLenFeature([], tf.int64, -1),
        "xy": tf.io.FixedLenFeature([1, 2], tf.float32),
        "tags": tf.io.VarLenFeature(tf.string),
        "ids": tf.io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True, default_value=9),
    }
    dense = {"dense_keys": ["age"], "dense_defaults": [tf.constant([5], tf.int64)], "dense_shapes": [[1]]}
    sparse = {"sparse_keys": ["ids", "absent"], "sparse_types": [tf.int64, tf.float32]}
    return [
        tf.io.parse_example(x, wanted),
        tf.io.parse_example(x, {"tags": tf.io.RaggedFeature(tf.string), "ids": tf.io.RaggedFeature(tf.int64)}),
        tf.io.parse_single_example(x[0], wanted),
        ops.ParseExample(serialized=x, names=[], **dense, **sparse),
        ops.ParseSingleExample(serialized=x[2], num_sparse=2, **dense, **sparse),
    ]


def sequence_examples(d):
    def message(length, **lists):
        steps = {key: tf.train.FeatureList(feature=map(_feature, value)) for key, value in lists.items()}
        example = tf.train.SequenceExample(
            context=_features(length=[length]), feature_lists=tf.train.FeatureLists(feature_list=steps)
        )
        return _serialized(example)

    x = d.feed([message(2, ids=[[1, 2], [3, 4]], tags=[[b"a"], [b"b", b"c"]], extra=[[0.5]]), message(1, ids=[[5, 6]])])
    context = {"length": tf.io.FixedLenFeature([], tf.int64)}
    lists = {
        "ids": tf.io.FixedLenSequenceFeature([2], tf.int64),
        "extra": tf.io.FixedLenSequenceFeature([], tf.float32, allow_missing=True),
        "tags": tf.io.VarLenFeature(tf.string),
    }
    older = {
        "context_sparse_keys": ["length"],
        "context_sparse_types": [tf.int64],
        "context_dense_keys": [],
        "context_dense_defaults": [],
        "feature_list_sparse_keys": ["tags"],
        "feature_list_sparse_types": [tf.string],
        "feature_list_dense_keys": ["extra"],
        "feature_list_dense_types": [tf.float32],
        "feature_list_dense_shapes": [[1]],
        "feature_list_dense_missing_assumed_empty": ["extra"],
    }
    counts = {"Ncontext_sparse": 1, "Nfeature_list_sparse": 1, "Nfeature_list_dense": 1}
    return [
        tf.io.parse_sequence_example(x, context, lists),
        tf.io.parse_sequence_example(x, None, {"tags": tf.io.RaggedFeature(tf.string)})[1],
        tf.io.parse_single_sequence_example(x[0], context, lists),
        ops.ParseSequenceExample(serialized=x, debug_name=[], **older, **counts),
        ops.ParseSingleSequenceExample(serialized=x[0], debug_name="", **older),
    ]
