"""A library's assets, arranged so that a search need only visit a few.

Letters: A assets, S seeds.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..geometry.orientation import CUBE_TURNS
from .fields import grid_places
from .sketches import SIGNATURE_SIZE, Sketch
from .standing import ups_of

_PROPORTION_WEIGHT = 1.2
_ELECTORATE = 400


class Catalogue:
    def __init__(self, sources: Sequence[str], stacked: Sketch):
        self.sources, self.stacked = list(sources), stacked
        self.positions = {source: asset for asset, source in enumerate(sources)}
        self.ups = ups_of(stacked.leaning, stacked.rotation)
        proportions = _PROPORTION_WEIGHT * np.log(self.stacked.halves + 0.1)
        self._signatures = np.hstack([self.stacked.signature, proportions], dtype=np.float32)
        self._lengths = np.square(self._signatures).sum(axis=1)

    def __len__(self) -> int:
        return len(self.sources)

    def sketch(self, asset: int) -> Sketch:
        return Sketch(*(field[asset] for field in self.stacked))

    @cached_property
    def delegates(self) -> np.ndarray:
        """About √A assets, such that every asset resembles one of them. The most typical first."""
        count = min(len(self), int(np.clip(1.3 * len(self) ** 0.5, 36, 96)))
        voters = np.random.default_rng(0).permutation(len(self))[:_ELECTORATE]
        gaps = np.concatenate(
            [
                self._gaps(some, voters).min(axis=1)
                for some in np.array_split(voters, 1 + len(voters) // 50)
            ]
        )
        chosen: list[int] = []
        served = np.full(len(voters), gaps.max())
        for _ in range(count):
            totals = np.minimum(gaps, served).sum(axis=1)
            totals[chosen] = np.inf
            chosen.append(int(totals.argmin()))
            served = np.minimum(served, gaps[chosen[-1]])
        return voters[chosen]

    def similar(self, seeds: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """(S, count) the assets most like each seed, and (S, count, 3, 3) the seed's turn to each.

        So assets need not have been modelled facing the same way.
        """
        distinct, repeats = np.unique(seeds, return_inverse=True)
        gaps = self._gaps(distinct, slice(None))
        assets = np.argsort(gaps.min(axis=1), axis=1)[:, :count]
        turns = np.take_along_axis(gaps, assets[:, None], axis=2).argmin(axis=1)
        return assets[repeats], CUBE_TURNS[turns[repeats]]

    def _gaps(self, seeds: np.ndarray, others: np.ndarray | slice) -> np.ndarray:
        """(S, 24 turns, others) squared distances between signatures."""
        turned = self._signatures[seeds][:, _TURNED].reshape(-1, _TURNED.shape[1])
        products = (turned @ self._signatures[others].T).reshape(len(seeds), len(_TURNED), -1)
        return self._lengths[seeds, None, None] + self._lengths[others] - 2 * products


def _turned_signatures() -> np.ndarray:
    """(24, signature) where each entry of a turned asset's signature comes from."""
    before = np.rint((grid_places(SIGNATURE_SIZE) @ CUBE_TURNS + 1) * (SIGNATURE_SIZE - 1) / 2)
    nodes = before @ SIGNATURE_SIZE ** np.arange(2, -1, -1)
    return np.hstack([nodes, SIGNATURE_SIZE**3 + np.abs(CUBE_TURNS).argmax(axis=2)]).astype(int)


_TURNED = _turned_signatures()
