"""A shape space as plain values and arrays. docs/library-format.md lists them."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
import torch

from ..geometry.orientation import Habit, Outline
from .architecture import Architecture
from .fitter import Fitter
from .gauge import Gauge
from .model import LinearShapes
from .space import ShapeSpace, Stance

_OUTLINE_ARRAYS = [field.name for field in fields(Outline)]


def dismantle(space: ShapeSpace) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    model = space.fitter.model
    tensors = {f"model.{name}": value for name, value in model.state_dict().items()}
    tensors |= {f"gauge.{name}": value for name, value in space.fitter.gauge._asdict().items()}
    arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
    arrays |= {"percentiles": space.percentiles, "sizes": space.sizes}
    if space.stance:
        for name in _OUTLINE_ARRAYS:
            rows = [getattr(outline, name) for outline in space.stance.references]
            arrays[f"references.{name}"] = np.stack(rows)
    values = {
        "architecture": asdict(model.sizes),
        "stage": model.stage,
        "habit": space.stance and asdict(space.stance.habit),
        "usual_error": space.usual_error,
    }
    return values, arrays


def assemble(
    values: dict[str, Any], arrays: dict[str, np.ndarray], device: torch.device
) -> ShapeSpace:
    with torch.device("meta"):  # the stored arrays decide how much memory is taken, not the sizes
        model = LinearShapes(Architecture(**values["architecture"]))
    weights = {name: torch.from_numpy(arrays[f"model.{name}"]) for name in model.state_dict()}
    model.load_state_dict(weights, assign=True)
    model.stage = values["stage"]
    gauge = Gauge(*(torch.from_numpy(arrays[f"gauge.{name}"]) for name in Gauge._fields))
    stance = None
    if values["habit"]:
        columns = [arrays[f"references.{name}"] for name in _OUTLINE_ARRAYS]
        references = [Outline(*row) for row in zip(*columns, strict=True)]
        stance = Stance(references, Habit(**values["habit"]))
    fitter = Fitter(model.to(device), gauge)
    return ShapeSpace(fitter, stance, arrays["percentiles"], arrays["sizes"], values["usual_error"])
