"""Scores of one shape's part labels."""

import numpy as np


def part_iou(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, parts: int) -> float:
    """The mean over parts of intersection over union. A part absent from both counts as one."""
    numbers = np.arange(parts)[:, None]
    true, found = truth == numbers, predicted == numbers
    unions = (true | found) @ weights
    return float(
        np.divide((true & found) @ weights, unions, np.ones(parts), where=unions > 0).mean()
    )
