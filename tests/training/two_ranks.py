"""Run under torchrun by test_distributed.py. Each rank writes what it ended with."""

import json
import sys
from pathlib import Path

import torch

from shapekin import Library
from shapekin.generators import generate
from shapekin_training import distributed, trainer
from shapekin_training.run import run
from tests.clouds import cloud_set, generated_clouds, small_settings

folder, cpu = Path(sys.argv[1]), torch.device("cpu")
copies, copy_cluster = [], trainer.copy_cluster


def noting_copy(model, optimiser, starved, donor, random):
    copies.append([starved, donor])
    copy_cluster(model, optimiser, starved, donor, random)


trainer.copy_cluster = noting_copy
with distributed.process_group(cpu):
    learner = trainer.Trainer(
        cloud_set(generated_clouds(16, 128)), small_settings(start="kmeans++"), cpu
    )
    learner.model.prototypes.data[2] += 100  # out of every shape's reach, so it starves
    run(learner, lambda progress: None)
    result = {
        "copies": list(copies),
        "weights": [parameter.double().sum().item() for parameter in learner.model.parameters()],
        "losses": [point.loss for point in learner.curve],
    }
    shapes = [generate("mug", seed)[0] for seed in range(70)]
    small = {"steps": 10, "points": 128, "matcher_steps": 4}
    library = Library.train(shapes, folder / "mugs.shapekin", device="cpu", **small)
    result["matcher"] = library.info().matcher
    result["members"] = [member.source for member in library.members()]
(folder / f"{distributed.rank()}.json").write_text(json.dumps(result))
