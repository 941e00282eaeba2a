"""The private upstream names that the source uses are all listed in ``climblab.compat``, and all exist."""

import ast
import importlib
import inspect
import pkgutil
import sys
from functools import cache

import pytest

from climblab import compat
from helpers import ROOT

SOURCE = ROOT / "source"
PACKAGES = ("climblab", "climblab_runtime", "ext_ctbc", "ext_transformwheel")
PUBLIC_STDLIB_NAMES = {"_asdict", "_exit", "_fields", "_make", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in PUBLIC_STDLIB_NAMES


def is_ours(module_name):
    return module_name.partition(".")[0] in PACKAGES


def is_self(node):
    return ast.unparse(node) in ("self", "cls", "super()")


def find_defined_names(tree):
    """Returns the names of the functions, variables and attributes of ``self`` or ``cls`` that ``tree`` defines."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and is_self(node.value):
            names.add(node.attr)
    return names


@cache
def parse_module(module_name):
    path = getattr(sys.modules[module_name], "__file__", None) or ""
    return ast.parse(inspect.getsource(sys.modules[module_name]) if path.endswith(".py") else "")


def find_class_nodes(cls):
    return [node for node in parse_module(cls.__module__).body if getattr(node, "name", None) == cls.__name__]


@cache
def find_class_names(cls):
    """Returns the attributes of ``cls`` and of its instances, without inherited ones."""
    return set(vars(cls)).union(*map(find_defined_names, find_class_nodes(cls)))


def find_self_attributes(cls):
    """Returns the names that the body of ``cls`` defines, or uses through ``self``."""
    nodes = [node for tree in find_class_nodes(cls) for node in ast.walk(tree)]
    methods = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    return methods | {node.attr for node in nodes if isinstance(node, ast.Attribute) and is_self(node.value)}


@pytest.fixture(scope="module")
def listed_names():
    """Pairs of an upstream owner and a name."""
    modules = [importlib.import_module(info.name) for info in pkgutil.iter_modules(compat.__path__, "climblab.compat.")]
    return [(owner, name) for module in modules for owner, names in module.PRIVATE_NAMES.items() for name in names]


@pytest.fixture(scope="module")
def source_trees():
    paths = [path.relative_to(SOURCE) for package in PACKAGES for path in (SOURCE / package).rglob("*.py")]
    return {".".join(path.with_suffix("").parts): ast.parse((SOURCE / path).read_text()) for path in paths}


def test_every_listed_name_exists_upstream(listed_names):
    def has_name(owner, name):
        return hasattr(owner, name) or any(name in find_class_names(cls) for cls in getattr(owner, "__mro__", ()))

    assert listed_names
    assert [(owner, name) for owner, name in listed_names if not has_name(pkgutil.resolve_name(owner), name)] == []


def test_private_attributes_of_other_objects_are_ours_or_listed(listed_names, source_trees):
    known_names = {name for _, name in listed_names}.union(*map(find_defined_names, source_trees.values()))
    unlisted = [
        f"{module_name}: {ast.unparse(node)}"
        for module_name, tree in source_trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and is_private(node.attr) and node.attr not in known_names
    ]
    assert unlisted == []


def test_only_compat_imports_private_upstream_names(source_trees):
    imports = [
        (module_name, f"{getattr(node, 'module', None) or ''}.{alias.name}".strip("."))
        for module_name, tree in source_trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0)
        for alias in node.names
    ]
    private_imports = [pair for pair in imports if not is_ours(pair[1]) and any(map(is_private, pair[1].split(".")))]
    assert [pair for pair in private_imports if not pair[0].startswith(compat.__name__)] == []


def test_private_names_that_subclasses_override_or_inherit_are_listed(listed_names, source_trees):
    classes = [
        getattr(importlib.import_module(module_name.removesuffix(".__init__")), node.name)
        for module_name, tree in source_trees.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and node.bases and not module_name.startswith("climblab_runtime")
    ]
    used_names = set()
    for cls in classes:
        bases = [base for base in cls.__mro__ if base.__module__.partition(".")[0] not in sys.stdlib_module_names]
        our_names = set().union(*(find_self_attributes(base) for base in bases if is_ours(base.__module__)))
        upstream_names = set().union(*(find_class_names(base) for base in bases if not is_ours(base.__module__)))
        used_names |= {(cls.__name__, name) for name in our_names & upstream_names if is_private(name)}
    assert ("ClimbEnv", "_reset_idx") in used_names
    assert sorted(pair for pair in used_names if pair[1] not in {name for _, name in listed_names}) == []
