"""How the settings of ``Isaac-TransformWheel-Step`` have changed. See docs/contributing.md."""

from climblab.rl.migrations import NO_EFFECT, Migration

MIGRATION = Migration(
    added={
        # These select the bodies and joints that were previously selected by index.
        "env.actions.torques.joint_names": NO_EFFECT,
        "env.observations.*.*.params.asset_cfg": NO_EFFECT,
        "env.rewards.*.params.asset_cfg": NO_EFFECT,
        "env.terminations.crossed.params.asset_cfg": NO_EFFECT,
        "env.events.reset_robot.params.asset_cfg": NO_EFFECT,
        "env.rewards.unnecessary_extension.params.max_height_range": None,
        "env.module_counts": [4],
        "env.axle_spacings": [0.1],
    },
    removed={"env.rewards.unnecessary_extension.params.stalled": False},
    renamed={
        "env.terminations.left_tile": "env.terminations.terrain_out_of_bounds",
        "env.terminations.tipped": "env.terminations.bad_orientation",
        "env.events.start": "env.events.reset_robot",
        "env.commands.velocity.standing_share": "env.commands.velocity.rel_standing_envs",
        "env.commands.velocity.straight_share": "env.commands.velocity.rel_straight_envs",
        "env.commands.velocity.stall_pace": "env.commands.velocity.stall_speed_ratio",
        "env.commands.velocity.stall_seconds": "env.commands.velocity.stall_time_constant_s",
        "env.rewards.needless_extension": "env.rewards.unnecessary_extension",
        "env.rewards.success.params.term": "env.rewards.success.params.termination_name",
        "env.rewards.failure.params.term": "env.rewards.failure.params.termination_name",
        "env.curriculum.stage.params.span": "env.curriculum.stage.params.progress_range",
        "env.events.strength.params.factor": "env.events.strength.params.scale_range",
        "env.events.reset_robot.params.distance": "env.events.reset_robot.params.distance_range",
        "env.events.reset_robot.params.heading_error": "env.events.reset_robot.params.max_heading_error_deg",
        "env.events.reset_robot.params.oblique": "env.events.reset_robot.params.max_approach_angle_deg",
    },
)
