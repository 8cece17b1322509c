"""What a back end provides. Its input is checked, of one dtype, and has no empty dimension.

Letters: B pairs of clouds, N and M points, K candidates.
"""

from typing import NamedTuple, Protocol

from torch import Tensor


class Matches(NamedTuple):
    """Each query's nearest point, and the derivative of the loss by their squared distance."""

    indices: Tensor
    weights: Tensor


class Backend(Protocol):
    def search(self, queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Squared distances (B, N) and indices (B, N)."""

    def chamfer(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Chamfer distances (B,), the indices (B, N) into `y` and the indices (B, M) into `x`."""

    def scores(self, targets: Tensor, candidates: Tensor, group: int) -> Tensor:
        """Chamfer distances (B·K,) of each target (B, N, 3) to a `group` of K candidates.

        Candidates are (B·K, M, 3), or (K, M, 3) if the targets share them.
        """

    def gradient(
        self, cloud: Tensor, other: Tensor, outgoing: Matches | None, incoming: Matches | None
    ) -> Tensor:
        """The gradient (B, N, 3) of `cloud`, from its matches in `other` and those of `other` in
        it. The same input gives the same bits."""
