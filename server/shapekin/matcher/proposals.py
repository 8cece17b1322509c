"""How a trained matcher's answers enter the search."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Proposal(NamedTuple):
    source: str
    move: Callable[[np.ndarray], np.ndarray]
    """Takes (V, 3) points in the asset's own coordinates to the scan's: pose, scale and cage."""
