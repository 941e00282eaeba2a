"""Checks what a command writes outside its output directories, and on which addresses it listens."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

DOCUMENTED_HOME_DIRECTORIES = {".cache/warp", ".cache/matplotlib", ".config/matplotlib", ".cache/climblab"}
"""The directories that docs/install.md lists."""


def make_isolated_environment(home):
    """Returns an environment with an empty home directory. The caches that are slow to rebuild are linked into it."""
    (home / ".cache").mkdir(parents=True)
    for name in ("warp", "matplotlib"):
        cache = Path.home() / ".cache" / name
        cache.mkdir(parents=True, exist_ok=True)
        (home / ".cache" / name).symlink_to(cache)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    return inherited | {"HOME": str(home)}


def list_undocumented_paths(home):
    """Returns the paths in the top two levels of ``home`` that the documentation does not list."""
    paths = {path.relative_to(home).as_posix() for pattern in ("*", "*/*") for path in home.glob(pattern)}
    return sorted(paths - DOCUMENTED_HOME_DIRECTORIES - {".cache", ".config"})


def get_listening_addresses(process):
    """Returns the addresses on which ``process`` and its descendants listen."""
    connections = []
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            connections += member.net_connections("inet")
    listeners = [connection for connection in connections if connection.status == psutil.CONN_LISTEN]
    return {listener.laddr.ip.removeprefix("::ffff:") for listener in listeners}
