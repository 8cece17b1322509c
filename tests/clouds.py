"""Generated clouds and models for the tests and benchmarks of training."""

import torch

from shapekin.generators import KINDS, generate
from shapekin.linear.model import LinearShapes
from shapekin.linear.sample import sample_of
from shapekin_training.dataset import CloudSet, Item
from shapekin_training.settings import load_settings


def generated_clouds(count, points, kinds=KINDS):
    shapes = (generate(kinds[seed % len(kinds)], seed)[0] for seed in range(count))
    return torch.stack([torch.from_numpy(sample_of(shape, points).cloud) for shape in shapes])


def cloud_set(clouds, categories=None):
    categories = categories or [""] * len(clouds)
    items = (
        Item(cloud.numpy(), None, name) for cloud, name in zip(clouds, categories, strict=True)
    )
    return CloudSet(items, clouds.shape[1])


def small_settings(preset="quick", **changes):
    small = {"points": 128, "encoder_points": 64, "choice_points": 64, "batch_size": 8}
    return load_settings(
        preset, **{**small, "prototypes": 3, "dimensions": 2, "steps": 40, **changes}
    )


def stirred_model(settings, clouds):
    """A model in which no weight is at its neutral start, so every gradient path is live."""
    torch.manual_seed(0)
    model = LinearShapes(settings.architecture(len(clouds)))
    with torch.no_grad():
        model.prototypes.copy_(clouds[: settings.prototypes])
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.005)
    return model
