"""Kills a process at random moments of its writes to a library, and reads all of it after each."""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from shapekin import Library
from shapekin.generators import generate
from tests.benchmarks.timing import print_table
from tests.library.interruptions import KINDS, Writer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    dice = random.Random(arguments.seed)

    with tempfile.TemporaryDirectory() as name:
        folder, shapes = Path(name), [generate("chair", seed)[0] for seed in range(24)]
        Library.train(shapes, folder / "trained", steps=10, orient=False, device="cpu")
        writer = Writer(folder / "trained", folder)
        kills = [writer.kill_after(dice.uniform(0, 0.06)) for _ in range(arguments.count)]
        sizes = (
            dice.randrange(2 * writer.path.stat().st_size) for _ in range(arguments.count // 2)
        )
        refusals = [writer.fill_disk_at(size) for size in sizes]

    during, torn = Counter(kind for kind, _ in kills), Counter(kind for kind, torn in kills if torn)
    print_table(["Killed in", "Kills", "Left a journal"], [(k, during[k], torn[k]) for k in KINDS])
    print(f"{len(kills)} kills: the library was the old one or the new one each time.")
    print(f"{len(refusals)} writes with little room: {sum(refusals)} refused, nothing lost.")


if __name__ == "__main__":
    main()
