"""A user's task: the Tron1 with Isaac Lab's ray caster, whose height scan is the observation group ``scan``."""

from contextlib import contextmanager

import gymnasium as gym
from isaaclab.envs import mdp
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg, SceneEntityCfg
from isaaclab.sensors import RayCasterCfg, patterns
from isaaclab.utils import configclass

from ext_ctbc.config.tron1.env_cfg import Tron1EnvCfg
from helpers import TRON1_TASK

HEIGHT_SCAN_TASK = "Test-Tron1-HeightScan"
SCAN_ACTOR_OVERRIDES = ["agent.obs_groups.actor=[policy,command,scan]", "agent.algorithm.symmetric=false"]


@configclass
class ScanCfg(ObservationGroupCfg):
    height_scan = ObservationTermCfg(
        func=mdp.height_scan, params={"sensor_cfg": SceneEntityCfg("height_scanner")}, clip=(-1.0, 1.0)
    )


@configclass
class HeightScanEnvCfg(Tron1EnvCfg):
    def __post_init__(self):
        self.scene.height_scanner = RayCasterCfg(
            prim_path="{ENV_REGEX_NS}/Robot/base_Link",
            offset=RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 20.0)),
            ray_alignment="yaw",
            pattern_cfg=patterns.GridPatternCfg(resolution=0.2, size=(1.6, 0.4)),
            mesh_prim_paths=["/World/ground"],
            global_world_only=True,
        )
        self.observations.scan = ScanCfg()


@contextmanager
def register_height_scan_task():
    """Registers ``HEIGHT_SCAN_TASK`` in this process, until the block ends."""
    tron1 = gym.spec(TRON1_TASK)
    kwargs = tron1.kwargs | {"env_cfg_entry_point": HeightScanEnvCfg}
    gym.register(HEIGHT_SCAN_TASK, tron1.entry_point, disable_env_checker=True, kwargs=kwargs)
    try:
        yield HEIGHT_SCAN_TASK
    finally:
        del gym.registry[HEIGHT_SCAN_TASK]
