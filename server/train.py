"""Headless training: `python server/train.py ...` is `shapekin train ...`, also under torchrun."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # In a checkout that was never installed, the second package lies beside this folder.
    sys.path.append(str(Path(__file__).resolve().parents[1] / "training"))
    from shapekin.cli import main

    sys.exit(main(["train", *sys.argv[1:]]))
