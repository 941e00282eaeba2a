"""Tests the models whose weights fit robots with different numbers of modules."""

import pytest
import torch
from tensordict import TensorDict

from climblab.rl.models.modular import ModularModel
from climblab.symmetry.layout import Layout
from climblab.symmetry.mirror import VECTOR_MIRROR, Mirror
from climblab_runtime.errors import InputError

SLOTS = [["a"], ["b", "middle"], ["c", "middle"], ["d"]]
NODES = ["a", "b", "middle", "c", "d"]
GRAPH = {
    "kinds": {"body": ["body"], "module": NODES},
    "edges": [("body", node) for node in NODES],
    "mismatches": [],
    "broadcast": False,
    "width": 8,
    "layers": 2,
    "dense": True,
    "aggregation": "mean",
}


def build_model(modules, graph=None, role="actor", obs_normalization=False):
    """The inputs are three of the body and one of each module, and the actions two blocks of one per module."""
    mirror = Mirror.from_unpaired_signs([1.0] * len(modules))
    inputs = Layout.from_term("tilt", VECTOR_MIRROR) + Layout.from_term("speed", mirror, modules)
    layouts = {"policy": inputs, "actions": Layout.from_term("torque", mirror, modules) * 2}
    options = {"hidden_dims": [8], "activation": "elu", "obs_normalization": obs_normalization}
    if role == "actor":
        options["distribution_cfg"] = {"class_name": "GaussianDistribution"}
    obs = TensorDict(policy=torch.zeros(1, len(inputs)))
    output_size = 2 * len(modules) if role == "actor" else 1
    return ModularModel(obs, {role: ["policy"]}, role, output_size, layouts, graph, SLOTS, **options)


def compute_output(model, *module_inputs):
    return model(TensorDict(policy=torch.tensor([[0.1, 0.2, 0.3, *module_inputs]])))[0]


def test_graph_actor_gives_duplicated_modules_the_actions_of_the_originals():
    small = build_model(["a", "d"], GRAPH)
    large = build_model(["a", "b", "c", "d"], GRAPH)
    large.load_state_dict(small.state_dict())
    expected = compute_output(small, 1.0, -2.0).repeat_interleave(2)
    torch.testing.assert_close(compute_output(large, 1.0, 1.0, -2.0, -2.0), expected)


def test_padded_mlp_has_zeros_in_empty_slots_and_averages_the_slots_of_a_middle_module():
    small, medium, large = map(build_model, (["a", "d"], ["a", "middle", "d"], ["a", "b", "c", "d"]))
    for model in (small, medium):
        model.load_state_dict(large.state_dict())
    torch.testing.assert_close(compute_output(small, 1.0, 2.0), compute_output(large, 1.0, 0.0, 0.0, 2.0)[[0, 3, 4, 7]])
    actions = compute_output(large, 1.0, 3.0, 3.0, 2.0).view(2, 4)
    expected = torch.stack([actions[:, 0], actions[:, 1:3].mean(dim=1), actions[:, 3]], dim=1)
    torch.testing.assert_close(compute_output(medium, 1.0, 3.0, 2.0), expected.flatten())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modules": ["a", "z"]}, "'z' is in none of the model's slots"),
        ({"modules": ["a"], "role": "critic", "obs_normalization": True}, "'agent.critic.obs_normalization' must be"),
    ],
)
def test_unsupported_model_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        build_model(**options)
