"""What one training left in a library."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from shapekin_training.trainer import CurvePoint

from ..linear.fitter import Fits
from ..linear.saved import assemble, dismantle
from ..linear.space import ShapeSpace
from ..wire.results import Member
from .database import damaged
from .store import Store, StoredModel

_MODEL = "linear"


@dataclass(frozen=True, eq=False)
class Trained:
    stamp: str
    space: ShapeSpace
    sources: list[str]
    prototypes: np.ndarray
    """(S,) each member's prototype."""
    affines: np.ndarray
    """(S, 3, 4)."""
    coefficients: np.ndarray
    """(S, D)."""
    errors: np.ndarray
    """(S,) Chamfer distances of the linear fits."""
    curve: list[CurvePoint]

    def members(self) -> list[Member]:
        columns = (self.sources, self.prototypes.tolist(), self.coefficients, self.errors.tolist())
        return [Member(*row, self.space.score(row[-1])) for row in zip(*columns, strict=True)]


def stored_models(
    space: ShapeSpace, fits: Fits, curve: list[CurvePoint], settings: dict[str, Any]
) -> dict[str, StoredModel]:
    facts, arrays = dismantle(space)
    arrays |= {f"members.{name}": values.numpy() for name, values in fits._asdict().items()}
    return {_MODEL: StoredModel({**facts, "curve": curve, "settings": settings}, arrays)}


def read_trained(store: Store, device: torch.device) -> Trained | None:
    stamp, models, sources = store.training()
    if not stamp:
        return None
    try:
        facts, arrays = models[_MODEL]
        prototypes, affines, coefficients, errors = (arrays[f"members.{n}"] for n in Fits._fields)
        if len(prototypes) != len(sources):
            raise ValueError("members are missing")
        curve = [CurvePoint(*point) for point in facts["curve"]]
        space = assemble(facts, arrays, device)
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(store.path, error) from error
    return Trained(stamp, space, sources, prototypes, affines, coefficients, errors, curve)
