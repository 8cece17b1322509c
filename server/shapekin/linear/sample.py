"""The clouds by which the model sees a shape."""

from typing import NamedTuple

import numpy as np

from ..geometry.frames import Frame, frame_of
from ..geometry.sampling import sample_surface, spread_order
from ..wire.shape import Shape


class Sample(NamedTuple):
    frame: Frame
    cloud: np.ndarray
    """(N, 3) float32, normalised, in spread order."""
    elements: np.ndarray
    """(N,) the polygon or point of the shape under each point of the cloud."""
    fresh: np.ndarray
    """(N, 3) other points of the same surface. Errors are judged on these, as no fit saw them."""


def sample_of(shape: Shape, count: int) -> Sample:
    points, _, elements = sample_surface(shape, 2 * count)
    frame = frame_of(points[:count], source=shape.source)
    cloud, fresh = np.split(frame.inward(points).astype(np.float32), 2)
    order = spread_order(cloud)
    return Sample(frame, cloud[order], elements[order], fresh)


def turned(sample: Sample, rotation: np.ndarray) -> Sample:
    """The sample as it would have been of the rotated shape."""
    turn = frame_of(sample.cloud, rotation)
    outer = sample.frame
    frame = Frame(outer.outward(turn.centre), outer.scale * turn.scale, rotation @ outer.rotation)
    cloud, fresh = (turn.inward(each).astype(np.float32) for each in (sample.cloud, sample.fresh))
    return Sample(frame, cloud, sample.elements, fresh)
