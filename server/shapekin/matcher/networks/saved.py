"""The networks, and what they made of assets, as plain values and arrays."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from .architecture import Architecture
from .impressions import Assets, Impression
from .model import ShapeMatcher


def dismantle(model: ShapeMatcher) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = {name: value.cpu().numpy() for name, value in model.state_dict().items()}
    return {"architecture": asdict(model.sizes)}, arrays


def assemble(values: dict[str, Any], arrays: dict[str, np.ndarray]) -> ShapeMatcher:
    with torch.device("meta"):  # the stored arrays decide how much memory is taken, not the sizes
        model = ShapeMatcher(Architecture(**values["architecture"]))
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    model.load_state_dict(weights, assign=True)
    return model.eval().requires_grad_(False)


def asset_arrays(assets: Assets) -> dict[str, np.ndarray]:
    return {**assets.impressions._asdict(), "cages": assets.cages}


def assets_from(arrays: dict[str, np.ndarray]) -> Assets:
    return Assets(Impression(*(arrays[name] for name in Impression._fields)), arrays["cages"])
