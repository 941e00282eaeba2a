"""The environment and agent configs, of stock Isaac Lab terms."""

from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, RewardTermCfg, TerminationTermCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import SimulationCfg, UsdFileCfg
from isaaclab.utils import configclass

from climblab.envs.cfg import ClimbEnvCfg
from climblab.physics.cfg import DEFAULT_DEVICE, PhysicsPresets
from climblab.rl.cfg import ModelCfg, PpoCfg, RunnerCfg
from climblab.terrains.cfg import CourseCfg, TileTerrainCfg

from .task_spec import RoverTaskSpec


def forward_speed(env):
    return env.scene["robot"].data.root_com_lin_vel_b.torch[:, 0]


@configclass
class SceneCfg(InteractiveSceneCfg):
    terrain = TileTerrainCfg(courses={"flat": CourseCfg()}, levels=1)
    robot = ArticulationCfg(
        prim_path="{ENV_REGEX_NS}/Robot",
        spawn=UsdFileCfg(usd_path=str(RoverTaskSpec.usd_path)),
        init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, 0.05)),
        actuators={"wheels": ImplicitActuatorCfg(joint_names_expr=[".*"], stiffness=0.0, damping=0.05)},
    )


@configclass
class PolicyCfg(ObservationGroupCfg):
    velocity = ObservationTermCfg(func=mdp.base_lin_vel)


@configclass
class ObservationsCfg:
    policy = PolicyCfg()


@configclass
class ActionsCfg:
    wheels = mdp.JointVelocityActionCfg(asset_name="robot", joint_names=[".*"], scale=10.0)


@configclass
class RoverEnvCfg(ClimbEnvCfg):
    decimation = 4
    episode_length_s = 1.0
    sim = SimulationCfg(dt=0.005, render_interval=4, device=DEFAULT_DEVICE, physics=PhysicsPresets())
    scene = SceneCfg(num_envs=32, env_spacing=1.0)
    observations = ObservationsCfg()
    actions = ActionsCfg()
    rewards = {"forward_speed": RewardTermCfg(func=forward_speed, weight=1.0)}
    terminations = {"time_out": TerminationTermCfg(func=mdp.time_out, time_out=True)}
    events = {"reset": EventTermCfg(func=mdp.reset_scene_to_default, mode="reset")}


@configclass
class RoverRunnerCfg(RunnerCfg):
    experiment_name = "rover"
    max_iterations = 20
    num_steps_per_env = 16
    save_interval = 20
    obs_groups = {"actor": ["policy"], "critic": ["policy"]}
    actor = ModelCfg(hidden_dims=[16], activation="elu", distribution_cfg=ModelCfg.GaussianDistributionCfg(init_std=1))
    critic = ModelCfg(hidden_dims=[16], activation="elu")
    algorithm = PpoCfg(
        num_learning_epochs=4,
        num_mini_batches=2,
        learning_rate=1e-2,
        schedule="fixed",
        desired_kl=0.01,
        gamma=0.9,
        lam=0.95,
        clip_param=0.2,
        entropy_coef=0.0,
        value_loss_coef=1.0,
        use_clipped_value_loss=False,
        max_grad_norm=1.0,
        symmetric=False,
    )
