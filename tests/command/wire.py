"""Protobuf, field by field, for messages that its package would not build or has no classes for."""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *contents):
    """A field that holds a whole number, or these bytes."""
    if isinstance(contents[0], int):
        return varint(number << 3) + varint(contents[0])
    content = b"".join(contents)
    return varint(number << 3 | 2) + varint(len(content)) + content
