"""One training step at the paper's size, beside a plain transcription of the paper."""

import argparse
import resource

import torch

from shapekin_training.settings import load_settings
from shapekin_training.trainer import Trainer
from tests.benchmarks.timing import print_table, seconds_per_call
from tests.clouds import cloud_set, generated_clouds
from tests.plain_model import kd_tree_chamfer, plain_loss


def cdist_chamfer(x, y):
    distances = torch.cdist(x, y)
    return sum(distances.min(dim=side).values.square().mean(1) for side in (1, 2))


def peak_megabytes(device):
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated() >> 20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    device = parser.parse_args().device

    clouds = generated_clouds(128, 1024)
    trainer = Trainer(cloud_set(clouds), load_settings("paper"), device)
    trainer.course.stage_starts = [0] * (trainer.model.last_stage + 1)
    for _ in range(5):
        trainer.advance()
    ours = seconds_per_call(trainer.advance, device, budget=3)
    our_peak = peak_megabytes(device)

    model, batch = trainer.model, clouds[:64].to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4)

    def plain_step():
        optimiser.zero_grad()
        plain_loss(model, batch, cdist_chamfer if batch.is_cuda else kd_tree_chamfer).backward()
        optimiser.step()

    plain = seconds_per_call(plain_step, device, budget=6)
    print_table(
        ["Step (batch 64, K=10, D=5, 1,024 points)", "ms", "Speed-up", "Peak MB"],
        [
            ["Shapekin", f"{ours * 1e3:.1f}", f"{plain / ours:.1f}x", our_peak],
            ["Plain transcription", f"{plain * 1e3:.1f}", "1x", peak_megabytes(device)],
        ],
    )


if __name__ == "__main__":
    main()
