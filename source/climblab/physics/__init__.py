"""``physics=mujoco_cpu``: MuJoCo's C engine on all cores, as a Newton solver under Isaac Lab."""
