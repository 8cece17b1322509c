"""`shapekin evaluate matcher`: ShapeMatcher's networks by themselves, before and after training."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from shapekin_training.distributed import is_leader, process_group
from shapekin_training.settings import Preset

from ..wire.errors import LibraryError
from .options import AsJson, Device
from .terminal import progress_bar, show

if TYPE_CHECKING:
    from ..matcher.networks.model import ShapeMatcher

_PAPER_ASSETS = 500


def matcher(
    folder: Annotated[Path, Parameter(name="FOLDER")],
    /,
    *,
    category: str | None = None,
    assets: Annotated[int, Parameter(validator=validators.Number(gte=1))] = _PAPER_ASSETS,
    library: Path | None = None,
    preset: Preset = "thorough",
    settings: Path | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """ShapeMatcher's protocol: pose, retrieval and deformation, untrained and trained.

    Args:
        folder: PartNet, a folder with library and targets in it, or any shapes that stand alike.
        category: Which of PartNet's categories, such as chair, table or storagefurniture.
        assets: At most this many of the training shapes are there to be retrieved.
        library: Score this library's matcher. By default one is trained on the training shapes.
        preset: The size and schedule of that training. paper needs a GPU.
        settings: A TOML file that changes the preset.
        steps: At most this many steps.
        seed: For the first weights and every draw.
    """
    import numpy as np

    from shapekin_training.matcher.settings import matcher_settings

    from ..evaluation.matcher import Bench, trained_on
    from ..evaluation.partnet import load_matching_set
    from ..linear.device import choose_device
    from ..matcher.networks.model import untrained

    plan = matcher_settings(preset, settings, matcher_steps=steps, seed=seed)
    train, test = load_matching_set(folder, category)
    chosen = choose_device(device)
    with process_group(chosen), progress_bar() as progress:
        model = (
            stored_networks(library, device)
            if library
            else trained_on(train, plan, chosen, progress)
        )
        if not is_leader():
            return
        kept = sorted(np.random.default_rng(0).permutation(len(train))[:assets])
        shapes = [train[index].shape() for index in kept], [record.shape() for record in test]
        bench = Bench(*shapes, progress)
        states = {"untrained": untrained(model.sizes, plan.seed).to(chosen), "trained": model}
        for state, networks in states.items():
            for cut, figures in bench.score(networks).items():
                cells = ", ".join(f"{name} {value:.2f}" for name, value in figures.items())
                record = {"source": str(folder), "row": state, "cut": cut, **figures}
                show(record, f"{state}, {cut}% cut away: {cells}", as_json)


def stored_networks(path: Path, device: str | None) -> "ShapeMatcher":
    from ..library import Library

    if networks := Library(path, device).matcher().networks:
        return networks
    raise LibraryError(f"{path} has no matcher. Train it with --matcher, or omit --library.")
