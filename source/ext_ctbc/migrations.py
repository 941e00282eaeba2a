"""How the settings of ``Isaac-CTBC-Tron1`` have changed. See docs/contributing.md."""

from climblab.rl.migrations import NO_EFFECT, Migration

MIGRATION = Migration(
    added={
        "env.commands.velocity.full_stick_share": 0.0,
        "env.commands.velocity.straight_share": 0.0,
        # No run reaches this fraction of its planned length.
        "env.curriculum.schedule.params.polish": (1e9, 1e9),
        "env.curriculum.schedule.params.push_haste": 1.0,
        "env.events.material.params.slippery_courses": [],
        "env.actions.joints.overlap": 0.0,
        "env.actions.joints.forward_only": False,
        "env.commands.velocity.stop_probability": 0.0,
        "env.commands.velocity.reverse_probability": 0.0,
        "env.commands.velocity.reverse_speed": NO_EFFECT,
        "env.commands.velocity.follow_center_line": False,
        "env.commands.velocity.max_step_height": None,
        "env.commands.velocity.barrier_speed": NO_EFFECT,
        "env.commands.velocity.stair_bias_factor": 0.0,
        "env.commands.velocity.position_hold": None,
        "env.commands.velocity.open_loop_probability": 0.0,
        "env.events.motor_limits": None,
        "env.events.cargo": None,
        "env.terminations.barrier_time_out": None,
        "env.events.push.params.gentle_courses": [],
        "env.events.push.params.gentle_factor": 1.0,
        "env.events.start.params.narrow_sideways": 0.0,
        "env.events.start.params.narrow_heading_error": 0.0,
        "env.rewards.swing_lift.params.most": 1.0,
        "env.terminations.trunk_contact.params.allow_walls": False,
    },
    renamed={},
    removed={},
    retired_entry_point="ext_ctbc.config.tron1.retired_cfg:RETIRED_CONFIGS",
)
