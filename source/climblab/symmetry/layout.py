"""The term, graph node and mirror image of each element of an observation or action vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from climblab_runtime.errors import InputError

from .mirror import Mirror

BODY_NODE = "body"
"""The graph node of every element that is assigned to no other."""


@dataclass(frozen=True)
class Layout:
    """Describes a vector element by element. ``+`` concatenates, and ``*`` repeats."""

    _mirror: Mirror = field(default_factory=Mirror)
    terms: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    unmirrored_terms: tuple[str, ...] = ()
    """The terms that have no ``@mirrored`` decorator."""

    @classmethod
    def from_term(cls, term: str, mirror: Mirror, nodes: Sequence[str] = ()) -> Layout:
        """Returns the layout of one term. ``nodes`` defaults to ``BODY_NODE`` for every element."""
        return cls(mirror, (term,) * len(mirror), tuple(nodes) or (BODY_NODE,) * len(mirror))

    @classmethod
    def from_unmirrored_term(cls, term: str, size: int) -> Layout:
        """Returns the layout of a term of which only the ``size`` is known."""
        return cls(Mirror(), (term,) * size, (BODY_NODE,) * size, (term,))

    @property
    def mirror(self) -> Mirror:
        """The mirror of the whole vector."""
        self.check_mirrored()
        return self._mirror

    def check_mirrored(self) -> None:
        """Raises ``InputError`` if a term has no ``@mirrored`` decorator."""
        if self.unmirrored_terms:
            raise InputError(
                f"The term '{self.unmirrored_terms[0]}' has no @mirrored decorator, which symmetric and graph networks "
                "need. Add one, or set agent.algorithm.symmetric=false and an agent.network other than gnn."
            )

    def __len__(self) -> int:
        return len(self.terms)

    def __add__(self, other: Layout) -> Layout:
        return Layout(
            self._mirror + other._mirror,
            self.terms + other.terms,
            self.nodes + other.nodes,
            self.unmirrored_terms + other.unmirrored_terms,
        )

    def __mul__(self, count: int) -> Layout:
        return sum([self] * count, Layout())


def mirrored[Term](
    mirror: Mirror | Callable[[Any], Mirror], nodes: Sequence[str] | Callable[[Any], Sequence[str]] = ()
) -> Callable[[Term], Term]:
    """Declares a term's mirror, and the graph node of each element. Each may be a function of the robot description."""

    def get_layout(name: str, robot: object) -> Layout:
        return Layout.from_term(
            name, mirror if isinstance(mirror, Mirror) else mirror(robot), nodes(robot) if callable(nodes) else nodes
        )

    def decorate_term(term: Any) -> Any:
        term.get_layout = staticmethod(get_layout)
        return term

    return decorate_term
