import numpy as np

from shapekin.geometry.sampling import element_areas


def agreement(shape, first, second):
    """The share of the surface on which two labellings agree."""
    same = np.array(first.to_text()) == np.array(second.to_text())
    return np.average(same, weights=element_areas(shape))


def accuracy(library, cases):
    return np.mean([agreement(s, library.segment(s).labels, truth) for s, truth in cases])
