"""Extensions of Isaac Lab's rsl_rl configs. skrl is configured by the same classes."""

from typing import Any

from isaaclab.utils import configclass
from isaaclab_rl.rsl_rl import RslRlMLPModelCfg, RslRlOnPolicyRunnerCfg, RslRlPpoAlgorithmCfg

from climblab.config import MISSING, typed_configclass
from climblab.physics.cfg import DEFAULT_DEVICE

RNN_TYPES = ("gru", "lstm")
WRITER_CLASSES = {"wandb": "WandbLogWriter", "neptune": "NeptuneLogWriter"}
"""rsl_rl's writers, by the value of ``agent.logger``, which is also the package that each needs."""
AgentDict = dict[str, Any]
"""A :class:`RunnerCfg` after ``to_dict``, which is how rsl_rl's runner passes it."""


@configclass
class EstimatorActorCfg(RslRlMLPModelCfg):
    """An actor with a state estimator. Its first observation group is the estimator's history of frames."""

    class_name: str = "climblab.rl.models.actor_critic:EstimatorActor"
    estimator_dims: list[int] = MISSING
    target_group: str = "estimate"
    """The observation group that the estimator learns to predict."""
    num_latent_features: int = 0
    """The number of additional estimator outputs, which only the policy's gradient trains."""
    end_to_end: bool = False
    """Whether the policy's gradient flows into the estimator."""
    estimator_loss_coef: float = 1.0


@configclass
class ModelCfg(RslRlMLPModelCfg):
    """A model that reads only the newest frame of its first observation group, and that can be a graph network."""

    class_name: str = "climblab.rl.models.actor_critic:Model"


@configclass
class ModularModelCfg(ModelCfg):
    """A model whose weights fit a robot with any subset of the graph's nodes."""

    class_name: str = "climblab.rl.models.modular:ModularModel"
    slots: list[list[str]] = MISSING
    """For each slot of the MLP's zero-padded input and output, the nodes that can fill it."""


@configclass
class PpoCfg(RslRlPpoAlgorithmCfg):
    """rsl_rl's PPO settings, with symmetry, schedules and weight averaging."""

    class_name: str = "climblab.rl.runner_adapter:RunnerAdapter"
    estimator_learning_rate: float | None = None
    """If None, the estimator has the policy's learning rate."""
    symmetric: bool = True
    """Whether weights are tied to make the networks mirror-equivariant. A graph's heads are then shared."""
    final_entropy_coef: float | None = None
    """If given, ``entropy_coef`` moves linearly to this value over the run."""
    final_desired_kl: float | None = None
    """If given, ``desired_kl`` moves linearly to this value over the run."""
    weight_averaging_start: float = 1.0
    """The final actor is the mean of its weights after this fraction of the run."""


@typed_configclass
class GraphCfg:
    """The graph network. :class:`~climblab.rl.models.graph.Graph` documents the first four fields."""

    kinds: dict[str, list[str]] = MISSING
    edges: list[tuple[str, str]] = MISSING
    mismatches: list[str] = []
    broadcast: bool = False
    aggregation: str = "sum"
    """How a node combines its messages, and a critic its nodes' values: ``sum`` or ``mean``."""
    width: int = 32
    layers: int = 2
    dense: bool = True
    """Whether messages are summed by matrix products (faster) or by torch-geometric. Weights are the same."""


@typed_configclass
class RnnCfg:
    """The size of the recurrent layers."""

    hidden_dim: int = 128
    num_layers: int = 1


@typed_configclass
class DistillationCfg:
    """rsl_rl's distillation. The optimizer, learning rate, epochs and gradient limit are ``algorithm``'s."""

    teacher_path: str = ""
    """A checkpoint. If given, the actor imitates its actor instead of being trained by PPO."""
    gradient_length: int = 4
    """The number of consecutive policy steps in one gradient step."""
    loss_type: str = "mse"


@configclass
class RunnerCfg(RslRlOnPolicyRunnerCfg):
    """The agent config of every task. ``actor`` and ``critic`` may also be Isaac Lab's MLP or RNN configs."""

    device: str = DEFAULT_DEVICE
    library: str = "rsl_rl"
    network: str = "mlp"
    """With ``mlp``, the models are as configured. With ``gnn``, ``graph`` replaces the ``hidden_dims`` of both. With
    ``gru`` or ``lstm``, the actor is rsl_rl's ``RNNModel``: ``rnn``, then its ``hidden_dims``, and no estimator."""
    graph: GraphCfg = GraphCfg(kinds={}, edges=[])
    rnn: RnnCfg = RnnCfg()
    distillation: DistillationCfg = DistillationCfg()


@configclass
class DecimatedGruCfg(RslRlMLPModelCfg):
    """A recurrent actor that runs at a lower rate than its environment. ``hidden_dims`` are its encoder's."""

    class_name: str = "climblab.rl.models.decimated_gru:DecimatedGru"
    state_size: int = MISSING
    head_size: int = MISSING


@typed_configclass
class DaggerCfg:
    """Imitation of a scripted teacher. Steps are the actor's, and ``algorithm`` has the optimizer's settings."""

    teacher_group: str = "teacher"
    """The observation group with the teacher's action, followed by the weight of each of its elements."""
    teacher_phase: float = 0.12
    """Over this fraction of the run, the fraction of robots that the teacher drives falls from 1 to 0."""
    buffer_steps: int = 1800
    """The length of each environment's replay buffer."""
    sequence_steps: int = 20
    sequences_per_batch: int = 48
    huber_delta: float = 0.2


@configclass
class DaggerRunnerCfg(RunnerCfg):
    """Trains a :class:`DecimatedGruCfg` actor. An epoch is ``algorithm.num_mini_batches`` gradient steps."""

    dagger: DaggerCfg = MISSING
