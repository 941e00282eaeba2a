import copy

import pytest
import torch
from rsl_rl.modules import MLP
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict

from climblab.rl.algorithms.rsl_rl_learners import FastRolloutStorage
from climblab.rl.cpu_kernels import FastElu, FastSilu, use_fast_activations, use_onednn_matmul


def make_fast_and_reference_mlps(activation):
    torch.manual_seed(0)
    fast = MLP(200, 8, [256, 128], activation)
    reference = copy.deepcopy(fast).double()
    use_fast_activations(fast)
    return fast, reference, 5 * torch.randn(2048, 200)


@pytest.mark.parametrize(("activation", "layer_type"), [("elu", FastElu), ("swish", FastSilu)])
def test_outputs_and_gradients_keep_float32s_accuracy(activation, layer_type):
    fast, reference, x = make_fast_and_reference_mlps(activation)
    assert [type(layer) for layer in fast][1::2] == [layer_type, layer_type]
    previous_precision = torch.backends.mkldnn.matmul.fp32_precision
    with use_onednn_matmul():
        (output := fast(x)).square().sum().backward()
    assert torch.backends.mkldnn.matmul.fp32_precision == previous_precision
    (expected_output := reference(x.double())).square().sum().backward()
    gradients = [
        (actual.grad, expected.grad) for actual, expected in zip(fast.parameters(), reference.parameters(), strict=True)
    ]
    for actual, expected in [(output, expected_output), *gradients]:
        # bfloat16 would be out by a few thousandths.
        assert (actual - expected).norm() < 1e-5 * expected.norm()


@pytest.mark.parametrize(("activation", "operator"), [("elu", "aten::elu"), ("swish", "aten::silu")])
def test_exports_get_the_stock_activation(activation, operator):
    fast, _, x = make_fast_and_reference_mlps(activation)
    for exported in (torch.jit.script(fast), torch.jit.trace(fast.eval(), x)):
        assert operator in str(exported.inlined_graph)


def test_fast_silu_equals_torchs_on_extreme_and_non_contiguous_inputs():
    extremes = torch.tensor([-1e6, -200.0, 0.0, 200.0, 1e6, torch.nan])
    x = torch.cat([torch.linspace(-50, 50, 1000), extremes]).view(2, -1).T.requires_grad_()
    results = [(y, *torch.autograd.grad(y.sum(), x)) for y in (FastSilu()(x), torch.nn.functional.silu(x))]
    torch.testing.assert_close(*results, rtol=2e-6, atol=1e-6, equal_nan=True)


def test_minibatches_equal_rsl_rls():
    batches = []
    for storage_type in (FastRolloutStorage, RolloutStorage):
        torch.manual_seed(0)
        storage = storage_type("rl", 5, 4, TensorDict({"policy": torch.zeros(5, 3)}, [5]), [2])
        storage.distribution_params = (torch.randn(4, 5, 2), torch.randn(4, 5, 2))
        for values in (storage.observations["policy"], storage.actions, storage.actions_log_prob):
            values.normal_()
        for values in (storage.values, storage.advantages, storage.returns):
            values.normal_()
        batches.append(
            [
                vars(batch) | {"observations": batch.observations.to_dict()}
                for batch in storage.mini_batch_generator(3, 2)
            ]
        )
    torch.testing.assert_close(*batches, rtol=0, atol=0)
