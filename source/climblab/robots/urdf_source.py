"""Parses a URDF's XML, and rewrites what MuJoCo's parser would refuse or misread."""

from __future__ import annotations

import logging
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import read_limited_file

MAX_FILE_SIZE_BYTES = 8 << 20
MESH_SUFFIXES = (".stl", ".obj", ".dae", ".ply", ".glb")
INERTIA_INDICES = {"ixx": (0, 0), "iyy": (1, 1), "izz": (2, 2), "ixy": (0, 1), "ixz": (0, 2), "iyz": (1, 2)}
INERTIA_OPTIONS = ("balanceinertia", "boundmass", "boundinertia")
"""The attributes of a URDF's ``<mujoco><compiler>`` element that apply. The others are ignored."""


def parse_urdf(path: Path) -> ET.Element:
    """Returns the root element of the file at ``path``, which may be in any encoding that it declares."""
    data = read_limited_file(path, MAX_FILE_SIZE_BYTES)
    declaration = re.match(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""", data)
    try:
        urdf = ET.fromstring(data.decode(declaration[1].decode()) if declaration else data)
    except (ET.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not a usable URDF: {error}. Save it as well-formed XML in UTF-8.") from None
    elements = [element for tag in ("link", "joint") for parent in urdf.findall(tag) for element in parent.iter()]
    has_expressions = any("${" in value for element in elements for value in element.attrib.values())
    has_macros = any("xacro" in element.tag for element in urdf) and not list_moving_joints(urdf)
    if has_expressions or has_macros:
        raise InputError(f"{path} has xacro macros. Expand them first: xacro {path.name} > robot.urdf")
    return urdf


def list_moving_joints(urdf: ET.Element) -> list[ET.Element]:
    """Returns the joints that are neither fixed nor the floating base's."""
    return [joint for joint in urdf.findall("joint") if joint.get("type") not in ("fixed", "floating")]


def find_mesh_file(mesh: ET.Element, urdf_path: Path) -> Path | None:
    """Returns the longest suffix of its file name that exists near the URDF: ``package://`` prefixes are unreliable."""
    parts = _get_mesh_name(mesh).parts
    candidates = (
        directory.joinpath(*parts[start:])
        for start in range(len(parts))
        for directory in urdf_path.resolve().parents[:3]
    )
    return next((path for path in candidates if path.suffix.lower() in MESH_SUFFIXES and path.is_file()), None)


def prepare_for_mujoco(urdf: ET.Element, path: Path) -> dict[str, bytes]:
    """Rewrites ``urdf`` in place, and returns the mesh files that it then refers to, by name."""
    _check_moving_bodies(urdf)
    for inertial in urdf.findall("link/inertial"):
        _rotate_inertia_to_link_frame(inertial)
    options = {
        name: value
        for compiler in urdf.findall("mujoco/compiler")
        for name, value in compiler.attrib.items()
        if name in INERTIA_OPTIONS
    }
    for element in urdf.findall("mujoco"):
        urdf.remove(element)
    # By default, MuJoCo gives a link without an inertial the mass of its colliders filled with water.
    ET.SubElement(ET.SubElement(urdf, "mujoco"), "compiler", options, discardvisual="false", inertiafromgeom="false")
    return _convert_geometries(urdf, path)


def _check_moving_bodies(urdf: ET.Element) -> None:
    """Raises ``InputError`` for a mimic joint, or for a group of rigidly joined links that has no mass."""
    masses = {
        link.get("name"): sum(float(mass.get("value", 0)) for mass in link.findall("inertial/mass"))
        for link in urdf.findall("link")
    }
    fixed_joints = urdf.findall("joint[@type='fixed']")
    for joint in list_moving_joints(urdf):
        if joint.find("mimic") is not None:
            raise InputError(f"the joint '{joint.get('name')}' mimics another, and linkages are not supported.")
        for link_name in _get_link_names(joint):
            group = {link_name}
            for _ in fixed_joints:
                group = group.union(*(names for names in map(_get_link_names, fixed_joints) if group & set(names)))
            if link_name in masses and not any(masses.get(name) for name in group):
                raise InputError(f"the link '{link_name}' moves, and has no mass. Give it an <inertial> element.")


def _get_link_names(joint: ET.Element) -> list[str | None]:
    return [element.get("link") for element in joint if element.tag in ("parent", "child")]


def _rotate_inertia_to_link_frame(inertial: ET.Element) -> None:
    """MuJoCo's parser ignores the rotation of an inertial frame."""
    origin = inertial.find("origin")
    inertia = inertial.find("inertia")
    if origin is None or inertia is None:
        return
    rotation = Rotation.from_euler("xyz", np.array(origin.attrib.pop("rpy", "0 0 0").split(), float)).as_matrix()
    matrix = np.zeros((3, 3))
    for name, (row, column) in INERTIA_INDICES.items():
        matrix[row, column] = matrix[column, row] = float(inertia.get(name, 0))
    matrix = rotation @ matrix @ rotation.T
    inertia.attrib = {name: str(matrix[index]) for name, index in INERTIA_INDICES.items()}


def _convert_geometries(urdf: ET.Element, path: Path) -> dict[str, bytes]:
    """Replaces each mesh by its convex hull, and removes unusable visuals. Returns the hulls as STL, by name."""
    hulls: dict[str, bytes] = {}
    notices = []
    for link in urdf.findall("link"):
        for element in (*link.findall("visual"), *link.findall("collision")):
            # MuJoCo requires unique names, and URDF does not.
            element.attrib.pop("name", None)
            try:
                if (mesh := element.find("geometry/mesh")) is not None:
                    name = f"hull_{len(hulls)}.stl"
                    hulls[name] = _load_hull(mesh, path)
                    mesh.set("filename", name)
                if min(_read_sizes(element), default=0.0) <= 0:
                    raise ValueError("a shape has no size")
            except ValueError as error:
                if element.tag == "collision":
                    raise InputError(f"the collider of the link '{link.get('name')}' is unusable: {error}.") from None
                notices.append(f"'{link.get('name')}' ({error})")
                link.remove(element)
    if notices:
        logging.warning("Unusable visuals of these links are left out: %s.", ", ".join(dict.fromkeys(notices)))
    return hulls


def _read_sizes(element: ET.Element) -> Iterator[float]:
    """Yields the dimensions of a visual or a collider. Those of a mesh are the magnitudes of its scale factors."""
    for shape in element.findall("geometry/*"):
        if shape.tag == "mesh":
            yield from (abs(float(text)) for text in shape.get("scale", "1").split())
        for name in ("size", "radius", "length"):
            yield from map(float, shape.get(name, "").split())


def _get_mesh_name(mesh: ET.Element) -> Path:
    return Path(mesh.get("filename", "").split("://")[-1].replace("\\", "/"))


def _load_hull(mesh: ET.Element, urdf_path: Path) -> bytes:
    """Returns the convex hull of ``mesh`` as a binary STL file, or raises ``ValueError``."""
    path = find_mesh_file(mesh, urdf_path)
    if not path:
        raise ValueError(f"{_get_mesh_name(mesh).name} is missing, or is not one of {' '.join(MESH_SUFFIXES)}")
    try:
        points = _read_vertices(path)
        return trimesh.convex.convex_hull(points[ConvexHull(points).vertices]).export(file_type="stl")
    except Exception:  # Each of trimesh's parsers raises its own types.
        raise ValueError(f"{path.name} is corrupt, or has no volume") from None


def _read_vertices(path: Path) -> np.ndarray:
    """Returns the vertices of a mesh file [m], shape (count, 3)."""
    if path.suffix.lower() == ".obj":
        # trimesh loses vertices if the faces have relative indices.
        return np.array(re.findall(rb"^\s*v\s+(\S+)\s+(\S+)\s+(\S+)", path.read_bytes(), re.MULTILINE)).astype(float)
    parts = [part for part in trimesh.load_scene(path).dump() if isinstance(part, trimesh.Trimesh)]
    # A COLLADA file declares its unit.
    scales = [trimesh.units.unit_conversion(part.units or "meters", "meters") for part in parts]
    return np.concatenate([part.vertices * scale for part, scale in zip(parts, scales, strict=True)])
