"""Answering scans from one state of a library's members."""

from collections.abc import Callable, Iterable, Sequence

from ..matcher.catalogue import Catalogue
from ..matcher.proposals import Proposal
from ..wire.matches import Matches, MatchOptions
from ..wire.shape import Shape

Proposer = Callable[[Shape], Sequence[Proposal]]


class Matching:
    """The library makes a new one whenever its members change. Safe from several threads."""

    def __init__(self, sketches: Iterable[tuple[str, bytes]], shape_of: Callable[[str], Shape]):
        """From each member's source and `pack_sketch`, and a way to read a member's mesh."""
        self._catalogue, self._shape_of = Catalogue(sketches), shape_of

    def match(self, scan: Shape, options: MatchOptions, propose: Proposer | None = None) -> Matches:
        raise NotImplementedError
