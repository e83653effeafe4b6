"""Each operator of the JavaScript executor, against onnxruntime."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest

from spades_app.export.operators import SUPPORTED_OPERATORS, require_supported_operators
from spades_env.errors import SpadesError

# Each case computes `y` from these inputs, whose first axis has another length in each run.
INPUTS = (
    "float[n, 3, 4] a, float[3, 1] b, bool[n, 3, 4] p, bool[4] q, int64[n, 2] i, int64[n, 3, 2] j"
)
CONSTANTS = """int64[1] first = {0}, int64[1] second = {1}, int64[1] last = {-1},
    int64[1] lowest = {-9223372036854775807},
    int64[2] outer = {0, -1}, int64[2] starts = {-3, 1}, int64[2] ends = {9223372036854775807, -1},
    int64[2] inner = {2, 1}, int64[2] lengths = {1, 3}, int64[6] pads = {0, 1, 0, 1, 0, 2},
    int64[4] larger = {2, 1, 1, 4}, int64[3] rows = {2, -1, 0}, int64[2, 2] cells = {0, 2, 0, -3},
    int64 one = {1}, int64 end = {-1}, float low = {-0.5}, float high = {1.5}, float two = {2},
    float[4, 2] w = {1, -2, 0, 3, 0.5, 1, -1, 2}, float[2, 4] u = {1, 2, 3, 4, -5, 6, 0, 8},
    float[2, 3] v = {1, 0, 2, -1, 3, 1}, float[2] bias = {1, -2}, int64[3] repeats = {2, 1, 3},
    float[3] three = {1, 2, 0.5}, float[3] offsets = {0.3, 0, -1},
    float[4] four = {1, -2, 3, 0.5}"""
CASES = [
    *(f"y = {name}(a, b)" for name in ("Add", "Sub", "Mul", "Max", "Min", "Equal")),
    *(f"y = {name}(b, a)" for name in ("Greater", "GreaterOrEqual", "Less", "LessOrEqual")),
    *(f"y = {name}(a)" for name in ("Abs", "Ceil", "Exp", "Floor", "Neg", "Relu", "Sigmoid")),
    *(
        f"y = {name}(a)"
        for name in ("Identity", "Size", "Max", "Transpose", "NonZero", "ReduceSum")
    ),
    *(f"y = {name}(a, outer)" for name in ("ReduceSum", "ReduceMax", "ReduceMin", "Unsqueeze")),
    *(f"y = Cast<to={data_type}>(a)" for data_type in (1, 6, 7, 9)),
    *(f"y = {name}(a)" for name in ("Sin", "Cos", "Erf", "Tanh", "Softplus", "Elu", "LeakyRelu")),
    *(f"x = Exp(a) y = {name}(x)" for name in ("Sqrt", "Reciprocal")),
    *(f"y = {name}(a, outer)" for name in ("ReduceMean", "ReduceProd", "ReduceL2")),
    *(f"y = {name}<alpha=0.25>(a)" for name in ("Elu", "LeakyRelu")),
    "x = Abs(a) z = Add(x, high) y = Log(z)",
    "x = Sqrt(a) y = IsNaN(x)",
    "y = LogSoftmax<axis=1>(a)",
    "y = LayerNormalization(a, four)",
    """x = Shape<start=1>(a) z = Expand(four, x)
        y = LayerNormalization<axis=1, epsilon=0.5>(a, z, z)""",
    "y = BatchNormalization<epsilon=0.5>(a, three, offsets, offsets, three)",
    "y = Tile(a, repeats)",
    "y = Trilu(a)",
    "y = Trilu<upper=0>(a, end)",
    'y = Einsum<equation="bij, bkj -> kbi">(a, a)',
    'y = Einsum<equation="bij,ij->j">(a, b)',
    "y = MatMul(a, four)",
    "y = MatMul(three, a)",
    "x, y = Split<axis=1, num_outputs=2>(a)",
    "y = Div(a, high)",
    "y = Pow(a, two)",
    "y = And(p, q)",
    "y = Or(q, p)",
    "y = Not(p)",
    "y = Where(q, a, b)",
    "y = Clip(a, low, high)",
    'y = Clip(a, "", high)',
    "y = ReduceMax<keepdims=0>(a, second)",
    "y = ArgMax<axis=1>(a)",
    "y = ArgMax<axis=-1, keepdims=0>(a)",
    "y = CumSum(a, one)",
    "y = Softmax(a)",
    "y = Softmax<axis=1>(a)",
    "y = MatMul(a, w)",
    "y = MatMul(v, a)",
    "x = Flatten<axis=2>(a) y = Gemm(x, w, bias)",
    "x = Flatten<axis=-1>(a) y = Gemm<transA=1, transB=1>(w, x)",
    "y = Shape<start=-2>(a)",
    "x = Shape<end=2>(a) y = ConstantOfShape<value=float[1] {3}>(x)",
    "x = Size(a) y = Range(one, x, one)",
    "y = Reshape(a, outer)",
    "x = Shape(a) z = Flatten(a) y = Reshape<allowzero=1>(z, x)",
    "y = Squeeze(b, last)",
    "y = Expand(a, larger)",
    "y = Expand(b, larger)",
    "y = Transpose<perm=[2, 0, 1]>(a)",
    "y = Slice(a, starts, ends, inner)",
    "y = Slice(a, last, lowest, second, last)",
    "y = Slice(a, starts, ends, inner, inner)",
    "x, z = Split<axis=-1>(a, lengths) y = Concat<axis=2>(z, a, x)",
    "y = Concat<axis=0>(a, a)",
    "y = Pad(a, pads, high)",
    "y = Gather<axis=1>(a, i)",
    "y = Gather<axis=-1>(a, end)",
    "y = GatherElements<axis=2>(a, j)",
    "y = GatherND(a, cells)",
    "x = Transpose<perm=[1, 2, 0]>(a) y = GatherND(x, i)",
    'x = MatMul(a, w) y = ScatterElements<axis=2, reduction="add">(a, j, x)',
    "y = ScatterND(a, cells, u)",
    "x = NonZero(p) z = Transpose(x) y = GatherND(a, z)",
    """x = Gather(q, one) y = If(x) <then_branch = g1 () => (float[] t) { t = Neg(a) },
        else_branch = g2 () => (float[] e) { e = Add(b, b) }>""",
]


def build_model(nodes):
    header = f'<ir_version: 8, opset_import: ["" : 18]> graph ({INPUTS}) => (y) <{CONSTANTS}>'
    model = onnx.parser.parse_model(f"{header} {{ {nodes} }}")
    attributes = (attribute for node in model.graph.node for attribute in node.attribute)
    tensors = (attribute.t for attribute in attributes if attribute.HasField("t"))
    for tensor in (*model.graph.initializer, *tensors):
        tensor.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
        )
    return model


def draw_feed(rng, length):
    """Halves make ties and zeros common."""
    return {
        "a": (rng.integers(-5, 6, (length, 3, 4)) / 2).astype(np.float32),
        "b": (rng.integers(-2, 3, (3, 1)) / 2).astype(np.float32),
        "p": rng.random((length, 3, 4)) < 0.3,
        "q": rng.random(4) < 0.5,
        "i": rng.integers(-3, 3, (length, 2)),
        "j": rng.integers(-4, 4, (length, 3, 2)),
    }


@pytest.mark.parametrize("nodes", CASES)
def test_operator_matches_onnxruntime(nodes, call_node):
    """The lengths repeat, so that later runs reuse plans with other data."""
    rng, model = np.random.default_rng(0), build_model(nodes).SerializeToString()
    feeds = [draw_feed(rng, length) for length in (2, 2, 1, 3, 2, 1, 1, 3)]
    plain_feeds = [
        {
            name: {"shape": array.shape, "data": array.ravel().tolist()}
            for name, array in feed.items()
        }
        for feed in feeds
    ]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options)
    results = call_node("runGraph", model=model.hex(), feeds=plain_feeds)
    for feed, [actual] in zip(feeds, results, strict=True):
        [expected] = session.run(None, feed)
        assert tuple(actual["shape"]) == expected.shape
        assert actual["data"] == pytest.approx(expected.astype(float).ravel(), rel=1e-5, abs=1e-6)


def test_executor_and_cases_cover_supported_operators(call_node):
    assert {*call_node("listOperators"), "Gemm", "If"} == SUPPORTED_OPERATORS
    assert set(re.findall(r"= ([A-Z]\w+)", " ".join(CASES))) == SUPPORTED_OPERATORS


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("y = Cosh(a)", "Cosh"),
        ("y = Gemm<alpha=2.0>(v, b)", "Gemm with alpha=2.0"),
        ('y = Einsum<equation="...i->...">(a)', "Einsum with equation=b'...i->...'"),
        ("y = Div(i, one)", "Div of integers"),
        ("y = Max(a, a, b)", "Max of 3 inputs"),
        ("y = CumSum<reverse=1>(a, one)", "CumSum with reverse=1"),
        (CASES[-1].replace("Neg", "Tan"), "Tan"),
    ],
)
def test_unsupported_operator_is_named(nodes, expected):
    with pytest.raises(SpadesError, match=f"executor lacks: {expected}$"):
        require_supported_operators(build_model(nodes))
