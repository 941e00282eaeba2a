"""The graph network against a plain loop, torch-geometric and ONNX, and graphs that do not fit."""

from itertools import combinations

import onnxruntime
import pytest
import torch
from torch.nn.functional import silu

from climblab.rl.models.gnn import GraphNetwork
from climblab.rl.models.graph import Graph
from climblab.symmetry.layout import Layout
from climblab.symmetry.mirror import VECTOR_MIRROR, Mirror
from climblab_runtime.errors import InputError

MODULES = ["a", "b", "c", "d"]
MODULE_MIRROR = Mirror.from_paired_signs((1.0, 1.0))
INPUTS = (
    Layout.from_term("speed", MODULE_MIRROR, MODULES)
    + Layout.from_term("tilt", VECTOR_MIRROR)
    + Layout.from_term("reach", MODULE_MIRROR, MODULES)
)
OUTPUTS = Layout.from_term("torque", MODULE_MIRROR * 2, MODULES * 2)
STRUCTURE = {
    "kinds": {"body": ["body"], "module": MODULES},
    "edges": list(combinations(["body", *MODULES], 2)),
    "mismatches": ["speed", "reach"],
    "broadcast": False,
    "inputs": INPUTS,
}


def build_network(dense=True, outputs=OUTPUTS, aggregation="sum", **changes):
    torch.manual_seed(0)
    return GraphNetwork(
        Graph(**STRUCTURE | changes),
        outputs,
        width=8,
        layers=2,
        shared_heads=False,
        dense=dense,
        aggregation=aggregation,
    )


def compute_reference_output(net, row):
    """One sample, one node and one edge at a time. The body's speed and reach are the modules' means."""
    features = [torch.stack([row[module], row[7 + module]]) for module in range(4)]
    x = [sum(features) / 4, *features]
    body, module = net.encoders
    h = [silu(body.weight @ row[4:7] + body.bias), *(silu(module.weight @ values + module.bias) for values in features)]
    for layer in net.layers:
        messages = [
            [silu(layer.message(torch.cat([h[i], h[j], x[i] - x[j]]))) for j in range(5) if j != i] for i in range(5)
        ]
        h = [h[i] + silu(layer.update(torch.cat([h[i], sum(messages[i])]))) for i in range(5)]
    return torch.stack([net.heads(h[1 + module])[2 * module + motor] for motor in range(2) for module in range(4)])


@pytest.mark.parametrize("batch", [1, 7])
@torch.no_grad()
def test_dense_geometric_and_onnx_outputs_match_the_reference_loop(batch, tmp_path):
    dense = build_network()
    sparse = build_network(dense=False)
    inputs = torch.randn(105, 11)
    torch.onnx.export(dense, (inputs[:batch],), tmp_path / "n.onnx", input_names=["x"], opset_version=13, dynamo=False)
    session = onnxruntime.InferenceSession(tmp_path / "n.onnx")
    for rows in inputs.split(batch):
        expected = torch.stack([compute_reference_output(dense, row) for row in rows])
        for actual in (dense(rows), sparse(rows), torch.from_numpy(session.run(None, {"x": rows.numpy()})[0])):
            torch.testing.assert_close(actual, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("aggregation", ["sum", "mean"])
@pytest.mark.parametrize("changes", [{}, {"outputs": None}, {"edges": [("body", "a"), ("a", "d")]}, {"mismatches": []}])
def test_both_forms_have_the_same_weights_and_gradients(changes, aggregation):
    nets = [build_network(dense, aggregation=aggregation, **changes) for dense in (True, False)]
    inputs = torch.randn(9, 11)
    for net in nets:
        net(inputs).square().sum().backward()
    torch.testing.assert_close(*({name: p.grad for name, p in net.named_parameters()} for net in nets))


@pytest.mark.parametrize(("changes", "input_indices"), [({}, range(11)), ({"edges": []}, [0, 7])])
def test_module_depends_on_other_nodes_only_through_messages(changes, input_indices):
    inputs = torch.randn(1, 11, requires_grad=True)
    build_network(**changes)(inputs)[0, 0].backward()
    assert inputs.grad[0].nonzero().flatten().tolist() == list(input_indices)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kinds": {"body": ["body"], "module": MODULES[:3]}}, "'speed' has a value for the node 'd'"),
        ({"kinds": {"body": ["body"], "module": MODULES, "tail": ["e"]}}, "node 'e' has no features"),
        ({"kinds": {"body": ["body", "a"], "module": MODULES}}, "node 'a' twice"),
        (
            {"inputs": INPUTS + Layout.from_term("heat", Mirror.from_unpaired_signs([1]), ["b"])},
            "'a' and 'b' .* differ in 'heat'",
        ),
        ({"inputs": INPUTS + Layout.from_unmirrored_term("scan", 3)}, "'scan' has no @mirrored"),
        ({"edges": [("a", "z")]}, "ends at 'z'"),
        ({"mismatches": ["sped"]}, "edge feature 'sped'"),
        ({"mismatches": ["tilt"]}, "edge feature 'tilt'"),
    ],
)
def test_a_graph_that_does_not_match_the_observations_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        build_network(**changes)
