"""Which weights of a model are tied, to make it mirror-equivariant."""

from __future__ import annotations

from collections.abc import Mapping

from rsl_rl.models import MLPModel, RNNModel

from climblab.symmetry.layout import Layout
from climblab.symmetry.mirror import Mirror
from climblab.symmetry.weight_tying import WeightTying
from climblab_runtime.errors import InputError

from .actor_critic import EstimatorActor, Model, concatenate_layouts
from .gnn import GraphNetwork
from .modular import ModularModel


def tie_model(model: MLPModel, layouts: Mapping[str, Layout], outputs: Mirror, tying: WeightTying) -> None:
    """Adds the parameters of a newly initialized ``model``, whose outputs transform by ``outputs``, to ``tying``."""
    if isinstance(model, Model) and not isinstance(model, ModularModel):
        inputs = model.normalizer_layout.mirror
        latent = model.latent_layout.mirror
    elif type(model) in (MLPModel, RNNModel):
        inputs = concatenate_layouts(layouts, model.input_sizes).mirror
        latent = tying.add_rnn(model.rnn.rnn, inputs) if model.is_recurrent else inputs
    else:
        raise _make_unsupported_error(model)
    tying.add_normalizer(model.obs_normalizer, inputs)
    if isinstance(model, EstimatorActor):
        frame_count = model.input_sizes[model.history_group] // model.frame_size
        tying.add_mlp(model.estimator, inputs * frame_count, model.estimate_layout.mirror)
    if model.distribution:
        if model.distribution.input_dim != len(outputs):
            raise _make_unsupported_error(model.distribution)
        tying.add_parameter(next(model.distribution.parameters()), outputs.drop_signs())
    if isinstance(model.mlp, GraphNetwork):
        model.mlp.tie_weights(tying)
    else:
        tying.add_mlp(model.mlp, latent, outputs)


def _make_unsupported_error(module: object) -> InputError:
    return InputError(f"A {type(module).__name__} cannot be made symmetric. Set agent.algorithm.symmetric=false.")
