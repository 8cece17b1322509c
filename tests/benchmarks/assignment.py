"""Shapes assigned a second among 55 prototypes by the networks alone, beside scoring them all."""

import argparse
from functools import partial

import torch

from shapekin.linear.assignment import rank_prototypes, score_prototypes
from shapekin_training.settings import load_settings
from tests.benchmarks.timing import print_table, seconds_per_call
from tests.clouds import generated_clouds, stirred_model


def shortlisted(model, families, clouds):
    return rank_prototypes(clouds, families, model(clouds)).prototypes[:, 0]


def exhaustive(model, families, clouds):
    return score_prototypes(clouds, families, model(clouds)).argmin(dim=1)


def assign(method, model, families, batches):
    return torch.cat([method(model, families, batch) for batch in batches])


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    device = parser.parse_args().device

    clouds = generated_clouds(55 + 256, 1024)
    batches = clouds[55:].to(device).split(64)
    rows = []
    for preset in ("paper", "thorough"):
        model = stirred_model(load_settings(preset, prototypes=55), clouds).to(device).eval()
        calls = [
            partial(assign, m, model, model.families(), batches) for m in (shortlisted, exhaustive)
        ]
        rates = [f"{256 / seconds_per_call(call, device, budget=2):.0f}" for call in calls]
        rows.append([preset, *rates, f"{(calls[0]() == calls[1]()).float().mean():.1%}"])
    print_table(["Architecture", "Shapes/s", "Scoring all 55 in full", "Same winner"], rows)


if __name__ == "__main__":
    main()
