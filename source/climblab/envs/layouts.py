"""Derives the layouts of an environment's observation groups and actions from its managers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from climblab.compat.managers import is_time_major
from climblab.settings import get_children
from climblab.symmetry.layout import Layout
from climblab_runtime.errors import InputError

if TYPE_CHECKING:
    from isaaclab.managers import ObservationTermCfg

    from .base import ClimbEnv


def get_term_cfgs(env: ClimbEnv, group: str) -> dict[str, ObservationTermCfg]:
    """Returns the resolved config of each active term in an observation ``group``, in order."""
    manager = env.observation_manager
    term_cfgs = get_children(get_children(manager.cfg)[group])
    return {name: term_cfgs[name] for name in manager.active_terms[group]}


def build_group_layout(env: ClimbEnv, group: str) -> Layout:
    """Returns the layout of one frame if ``group`` is a history of whole frames, and otherwise of the whole group."""
    manager = env.observation_manager
    term_cfgs = get_term_cfgs(env, group)
    layout = Layout()
    for name, shape in zip(manager.active_terms[group], manager.group_obs_term_dim[group], strict=True):
        frame_count = max(term_cfgs[name].history_length, 1)
        frame = _build_term_layout(env, name, term_cfgs[name].func, math.prod(shape) // frame_count)
        layout += frame if is_time_major(manager, group) else frame * frame_count
    return layout


def build_action_layout(env: ClimbEnv) -> Layout:
    """Returns the layout of the action vector."""
    terms = {name: env.action_manager.get_term(name) for name in env.action_manager.active_terms}
    return sum((_build_term_layout(env, name, term, term.action_dim) for name, term in terms.items()), Layout())


def _build_term_layout(env: ClimbEnv, name: str, term: object, size: int) -> Layout:
    if not hasattr(term, "get_layout"):
        return Layout.from_unmirrored_term(name, size)
    layout = term.get_layout(name, env.robot_description)
    if len(layout) != size:
        raise InputError(f"The term '{name}' has {size} values, but its @mirrored decorator declares {len(layout)}.")
    return layout
