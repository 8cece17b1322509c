"""How a trained matcher's answers enter the search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Proposal(NamedTuple):
    source: str
    move: Callable[[np.ndarray], np.ndarray]
    """Takes (V, 3) points in the asset's own coordinates to the scan's: pose, scale and cage."""


Proposer = Callable[[np.ndarray, int], Sequence[Proposal]]
"""At most so many proposals, the best first, for (N, 3) points of a scan."""
