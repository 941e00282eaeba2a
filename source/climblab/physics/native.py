"""MuJoCo's C functions and structs, for use in Numba's nopython mode."""

from __future__ import annotations

import ctypes
from pathlib import Path

import llvmlite.binding
import mujoco
import numpy as np
from mujoco.introspect import ast_nodes, structs
from numba import types

from climblab.compat.physics import get_mujoco_address

llvmlite.binding.load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("libmujoco.*"))))

_STAGE_SIGNATURE = types.void(types.intp, types.intp)
mj_kinematics = types.ExternalFunction("mj_kinematics", _STAGE_SIGNATURE)
mj_comPos = types.ExternalFunction("mj_comPos", _STAGE_SIGNATURE)
mj_makeM = types.ExternalFunction("mj_makeM", _STAGE_SIGNATURE)
mj_factorM = types.ExternalFunction("mj_factorM", _STAGE_SIGNATURE)
mj_collision = types.ExternalFunction("mj_collision", _STAGE_SIGNATURE)
mj_makeConstraint = types.ExternalFunction("mj_makeConstraint", _STAGE_SIGNATURE)
mj_projectConstraint = types.ExternalFunction("mj_projectConstraint", _STAGE_SIGNATURE)
mj_fwdVelocity = types.ExternalFunction("mj_fwdVelocity", _STAGE_SIGNATURE)
mj_fwdAcceleration = types.ExternalFunction("mj_fwdAcceleration", _STAGE_SIGNATURE)
mj_fwdConstraint = types.ExternalFunction("mj_fwdConstraint", _STAGE_SIGNATURE)
mj_Euler = types.ExternalFunction("mj_Euler", _STAGE_SIGNATURE)
mj_comVel = types.ExternalFunction("mj_comVel", _STAGE_SIGNATURE)
mj_contactForce = types.ExternalFunction("mj_contactForce", types.void(types.intp, types.intp, types.intc, types.intp))

_SCALAR_DTYPES = {
    **dict.fromkeys(["mjtSize", "size_t", "uintptr_t", "uint64_t"], "i8"),
    **dict.fromkeys(["mjtBool", "mjtByte"], "u1"),
    "int": "i4",
    "mjtNum": "f8",
}


def _convert_to_dtype(node: ast_nodes.ValueType | ast_nodes.ArrayType | ast_nodes.PointerType) -> np.dtype:
    """Returns the memory layout of a C type, from ``mujoco.introspect``."""
    if isinstance(node, ast_nodes.PointerType):
        return np.dtype(np.intp)
    if isinstance(node, ast_nodes.ArrayType):
        return np.dtype((_convert_to_dtype(node.inner_type), node.extents))
    if node.name in _SCALAR_DTYPES:
        return np.dtype(_SCALAR_DTYPES[node.name])
    return np.dtype(
        [(field.name, _convert_to_dtype(field.type)) for field in structs.STRUCTS[node.name].fields], align=True
    )


_DATA_DTYPE = _convert_to_dtype(ast_nodes.ValueType("mjData"))
_CONTACT_DTYPE = _convert_to_dtype(ast_nodes.ValueType("mjContact"))


def _create_view(address: int, dtype: np.dtype, count: int) -> np.ndarray:
    return np.frombuffer((ctypes.c_char * (dtype.itemsize * count)).from_address(address), dtype)


def get_arena_views(data: mujoco.MjData) -> dict[str, np.ndarray]:
    """Returns views of the fields of ``data`` whose size or address changes in a step, by name in ``MujocoViews``."""
    struct = _create_view(get_mujoco_address(data), _DATA_DTYPE, 1)
    arena_address = int(struct["arena"][0])
    return {
        "ncon": struct["ncon"],
        "constraints": struct[["ne", "nf", "nefc", "efc_J", "efc_R", "efc_aref", "efc_force"]],
        "contact": _create_view(arena_address, _CONTACT_DTYPE, data.narena // _CONTACT_DTYPE.itemsize),
        "arena": _create_view(arena_address, np.dtype(float), data.narena // 8),
    }
