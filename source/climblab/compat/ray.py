"""Private names of Ray, which is an optional dependency."""

PRIVATE_NAMES = {"ray._private.node:Node": ("_webui_url", "start_api_server")}


def disable_api_server() -> None:
    """Keeps a local cluster from starting its API server, which queries cloud metadata hosts even with no dashboard."""
    from ray._private.node import Node

    Node.start_api_server = lambda node, **_: setattr(node, "_webui_url", "")  # type: ignore[assignment]
