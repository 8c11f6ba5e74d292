"""Functions, subgraphs, and names that are fed and fetched inside a graph."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, helper
from onnx_harness import (
    Refused,
    assert_matches_onnxruntime,
    assert_same,
    declare,
    floats,
    graph,
    ints,
    model,
    node,
    noise,
    run,
    run_onnxruntime,
)

X = noise(2, 3)
TURN_AND_CONDITION = {"turn": np.int64(0), "going": np.True_}


def function(name, inputs, nodes, **options):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs.split(","), ["out"], nodes, opsets, **options)


def referring(proto, name, to):
    proto.attribute.append(AttributeProto(name=name, ref_attr_name=to, type=AttributeProto.FLOAT))
    return proto


def test_functions_pass_attributes_and_have_defaults():
    leak = function(
        "Leak",
        "a",
        [referring(node("LeakyRelu", "a", "out"), "alpha", "slope")],
        attribute_protos=[helper.make_attribute("slope", 0.25)],
    )
    outer = function(
        "Outer", "a", [referring(node("Leak", "a", "out", domain="local"), "slope", "s")], attributes=["s"]
    )
    nodes = [node("Outer", "x", "given", domain="local", s=0.5), node("Leak", "x", "default", domain="local")]
    assert_matches_onnxruntime(model(nodes, {"x": X}, "given,default", functions=[outer, leak]), {"x": X})


def test_a_function_may_be_called_without_its_last_inputs():
    bounded = function("Bounded", "a,low,high", [node("Clip", "a,low,high", "out")])
    nodes = [node("Bounded", "x,zero", domain="local")]
    got = run(model(nodes, {"x": X}, constants={"zero": np.float32(0)}, functions=[bounded]), {"x": X})
    assert_same(got["y"], np.maximum(X, 0))


def test_a_function_that_calls_itself_is_refused():
    endless = function("Endless", "a", [node("Endless", "a", "out", domain="local")])
    with pytest.raises(Refused, match="nested more than"):
        run(model([node("Endless", "x", domain="local")], {"x": X}, functions=[endless]), {"x": X})


@pytest.mark.parametrize("turns", [1, 4])
def test_a_branch_in_a_loop_reads_both_outer_scopes(turns):
    body = graph(
        [
            node("Less", "turn,two", "early"),
            node(
                "If",
                "early",
                "row",
                then_branch=graph([node("Mul", "x,negated", "a")], {}, "a"),
                else_branch=graph([node("ReduceSum", "rows,first", "b"), node("Add", "b,x", "c")], {}, "c"),
            ),
            node("Concat", "rows,row", "longer", axis=0),
            node("Identity", "going", "still"),
            node("Identity", "row", "each"),
        ],
        {**TURN_AND_CONDITION, "rows": X},
        "still,longer,each",
        {"two": np.int64(2)},
    )
    nodes = [node("Neg", "x", "negated"), node("Loop", "n,,x", "all,stacked", body=body)]
    feeds = {"x": X, "n": np.array(turns)}
    assert_matches_onnxruntime(model(nodes, feeds, "all,stacked", {"first": ints(0)}), feeds)


def test_a_while_loop_fills_a_sequence():
    body = graph(
        [node("Add", "v,v", "next"), node("Less", "next,limit", "still"), node("SequenceInsert", "list,next", "more")],
        {**TURN_AND_CONDITION, "v": np.float32(0)},
        "still,next,more",
    )
    body.input.append(helper.make_tensor_sequence_value_info("list", onnx.TensorProto.FLOAT, None))
    nodes = [
        node("SequenceEmpty", "", "empty"),
        node("Loop", ",yes,x,empty", "last,items", body=body),
        node("ConcatFromSequence", "items", axis=0, new_axis=1),
    ]
    feeds = {"x": np.array(1.5, np.float32)}
    assert_matches_onnxruntime(model(nodes, feeds, "last,y", {"yes": np.True_, "limit": np.float32(99)}), feeds)


def test_scan_along_other_axes_and_backwards():
    body = graph(
        [node("Add", "sum,step", "next"), node("Neg", "next", "each")], {"sum": X[0], "step": X[0]}, "next,each"
    )
    axes = {
        "scan_input_axes": [1],
        "scan_output_axes": [-1],
        "scan_input_directions": [1],
        "scan_output_directions": [1],
    }
    feeds = {"first": noise(3), "x": noise(3, 5)}
    nodes = [node("Scan", "first,x", "last,y", body=body, num_scan_inputs=1, **axes)]
    assert_matches_onnxruntime(model(nodes, feeds, "last,y"), feeds)


@pytest.mark.parametrize("width", [1, 3])
def test_branches_of_different_rank_follow_the_shape(width):
    nodes = [
        node("Shape", "x", "width", start=1),
        node("Equal", "width,one", "narrow"),
        node(
            "If",
            "narrow",
            then_branch=graph([node("Squeeze", "x,one", "a")], {}, "a"),
            else_branch=graph([node("Identity", "x", "b")], {}, "b"),
        ),
    ]
    x = noise(2, width)
    assert_same(run(model(nodes, {"x": x}, constants={"one": ints(1)}), {"x": x})["y"], x[:, 0] if width == 1 else x)


def chain():
    nodes = [
        node("Mystery", "x", "odd", name="strange", domain="local"),
        node("Add", "odd,w", "sum", name="adder"),
        node("Split", "sum", "top,bottom", name="cutter", num_outputs=2),
        node("Mul", "top,bottom"),
    ]
    return model(nodes, {"x": X}, constants={"w": floats(1, 2, 3)})


def test_any_tensor_or_node_is_fed_or_fetched():
    got = run(chain(), {"strange:0": X}, ["adder", "sum:0", "cutter:1", "w"])
    total = X + floats(1, 2, 3)
    for name, want in {"adder": total, "sum:0": total, "cutter:1": total[1:], "w": floats(1, 2, 3)}.items():
        assert_same(got[name], want)


def test_one_output_of_a_node_is_fed_while_another_is_computed():
    assert_same(run(chain(), {"sum": X, "top": floats(2)})["y"], 2 * X[1:])


def test_every_unsupported_op_is_named_at_once():
    branch = graph([node("RandomNormalLike", "x", "a")], {}, "a")
    nodes = [node("Mystery", "x", "c", domain="local"), node("If", "c", then_branch=branch, else_branch=branch)]
    with pytest.raises(Refused, match=r"RandomNormalLike \(node 'a' and 1 more\), local\.Mystery \(node 'c'\)"):
        run(model(nodes, {"x": X}), {"x": X})


def test_a_future_opset_is_refused():
    with pytest.raises(Refused, match="Relu of opset 99"):
        run(model([node("Relu", "x")], {"x": X}, opset=99), {"x": X})


def test_missing_inputs_are_named_unless_the_outputs_do_not_need_them():
    three = model([node("Neg", "a", "early"), node("Sum", "early,b,c")], dict.fromkeys("abc", X))
    assert_same(run(three, {"a": X}, ["early"])["early"], -X)
    with pytest.raises(Refused, match="'b', 'c'"):
        run(three, {"a": X})


def test_an_initializer_that_is_an_input_may_be_overridden():
    scaled = model([node("Mul", "x,w")], {"x": X}, constants={"w": floats(2)})
    scaled.graph.input.append(declare("w", floats(2)))
    assert_matches_onnxruntime(scaled, {"x": X})
    assert_matches_onnxruntime(scaled, {"x": X, "w": floats(1, 2, 3)})


def test_nodes_may_come_in_any_order():
    nodes = [node("Relu", "x", "a"), node("Exp", "a", "b"), node("Add", "a,b")]
    want = run_onnxruntime(model(nodes, {"x": X}), {"x": X})
    assert_same(run(model(nodes[::-1], {"x": X}), {"x": X})["y"], want["y"])


def test_a_long_chain_needs_no_deep_stack():
    nodes = [node("Neg", f"t{index}", f"t{index + 1}") for index in range(50_001)]
    assert_same(run(model(nodes[::-1], {"t0": X}, "t50001"), {"t0": X})["t50001"], -X)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Add", "x,y", "a"), node("Neg", "a")], "cycle"),
        ([node("Neg", "ghost")], "'ghost' is used, but nothing defines it"),
        ([node("Neg", "x"), node("Abs", "x")], "'y' is defined twice"),
    ],
)
def test_a_malformed_graph_is_refused(nodes, message):
    with pytest.raises(Refused, match=message):
        run(model(nodes, {"x": X}), {"x": X})


def test_loops_in_loops_do_not_take_exponential_time():
    grow = [node("Concat", "v0,v0", "out0", axis=0)]
    for level in range(25):
        body = graph(grow, {**TURN_AND_CONDITION, f"v{level}": X}, f"going,out{level}")
        cut = node("Slice", f"v{level + 1},zero,one", f"first{level}")
        grow = [cut, node("Loop", f"one,,first{level}", f"out{level + 1}", body=body)]
    nested = model(grow, {"v25": X}, "out25", {"zero": ints(0), "one": ints(1)}, open_sizes=False)
    with pytest.raises(Refused, match="too many nodes"):
        run(nested, {"v25": X})
