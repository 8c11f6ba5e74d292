"""Cuts a recorded graph, which has an output for each of many ops, into one small graph for each output.

A fuzzer gets through those many times faster, and a change to one is not hidden by the refusal of another.
"""

import copy
import json
from xml.etree import ElementTree


def needed_by(node, sources_of):
    needed, waiting = set(), [node]
    while waiting:
        if (node := waiting.pop()) not in needed:
            needed.add(node)
            waiting += sources_of(node)
    return needed


def mxnet_slices(text):
    symbol = json.loads(text)
    nodes = symbol["nodes"]
    for head in symbol["heads"]:
        kept = sorted(needed_by(head[0], lambda index: [link[0] for link in nodes[index]["inputs"]]))
        part = [nodes[i] | {"inputs": [[kept.index(to), *rest] for to, *rest in nodes[i]["inputs"]]} for i in kept]
        arguments = [index for index, node in enumerate(part) if node["op"] == "null"]
        heads = [[kept.index(head[0]), *head[1:]]]
        yield json.dumps({"nodes": part, "arg_nodes": arguments, "heads": heads, "attrs": symbol.get("attrs", {})})


def openvino_slices(text):
    net = ElementTree.fromstring(text)
    layers, edges = list(net.find("layers")), list(net.find("edges"))
    for result in (layer.get("id") for layer in layers if layer.get("type") == "Result"):
        kept = needed_by(result, lambda to: [edge.get("from-layer") for edge in edges if edge.get("to-layer") == to])
        part = ElementTree.Element(net.tag, copy.copy(net.attrib))
        ElementTree.SubElement(part, "layers").extend(layer for layer in layers if layer.get("id") in kept)
        ElementTree.SubElement(part, "edges").extend(edge for edge in edges if edge.get("to-layer") in kept)
        yield ElementTree.tostring(part).replace(b"\t", b"")


def take_varint(message, at):
    value = shift = 0
    while True:
        value, shift, at = value | (message[at] & 127) << shift, shift + 7, at + 1
        if message[at - 1] < 128:
            return value, at


def protobuf_fields(message):
    """The number, the content and the whole of each field. All must hold strings or messages."""
    at = 0
    while at < len(message):
        tag, start = take_varint(message, at)
        size, start = take_varint(message, start)
        yield tag >> 3, message[start : start + size], message[at : start + size]
        at = start + size


def tensorflow_slices(graph):
    nodes, sources, rest = {}, {}, b""
    for number, content, whole in protobuf_fields(graph):
        if number == 1:
            fields = list(protobuf_fields(content))
            nodes[fields[0][1]] = whole
            sources[fields[0][1]] = [text.lstrip(b"^").partition(b":")[0] for key, text, _ in fields if key == 3]
        else:
            rest += whole
    for last in sorted(nodes.keys() - {name for names in sources.values() for name in names}):
        kept = needed_by(last, sources.get)
        yield b"".join(whole for name, whole in nodes.items() if name in kept) + rest
