"""`shapekin evaluate matching`: scans cut from known shapes, matched by each method."""

from itertools import product
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from ..wire.errors import InputError
from .options import AsJson
from .terminal import progress_bar, show

Method = Literal["networks", "icp", "default", "combined"]
_Count = Parameter(validator=validators.Number(gte=1))
_MOST_CUT = 90


def matching(
    folder: Annotated[Path, Parameter(name="FOLDER")],
    /,
    *,
    method: tuple[Method, ...] = ("default",),
    cut: tuple[int, ...] = (0, 25, 50),
    assets: Annotated[tuple[int, ...], _Count] = (200,),
    targets: Annotated[int | None, _Count] = None,
    count: Annotated[int, _Count] = 3,
    room: bool = False,
    view: bool = False,
    library: Path | None = None,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
    as_json: AsJson = False,
) -> None:
    """Matching in unknown pose and scale, scored against the complete shapes.

    Args:
        folder: Holds the folders library and targets, of shapes that stand alike with Z up.
        method: networks alone, icp alone, the default, or the default combined with the networks.
        cut: The percentage of each target that a plane cuts away.
        assets: Match against at most this many of the library's shapes.
        targets: Only this many targets. By default all.
        count: How many candidates. The paper takes the best of 10.
        room: Add a floor and a wall, as half of the points.
        view: Scan only what one depth camera sees.
        library: A library with a trained matcher, for the methods that need one.
        seed: For the cuts, the noise and the poses.
    """
    from ..evaluation.matching_table import Contest, Contestants, Scans
    from ..evaluation.partnet import load_matching_set
    from .evaluate_matcher import stored_networks

    if not all(0 <= each <= _MOST_CUT for each in cut):
        raise InputError(f"--cut must be from 0 to {_MOST_CUT}.")
    if not library and {"networks", "combined"} & set(method):
        raise InputError("The networks need --library, with a library trained with --matcher.")
    networks = stored_networks(library, "cpu") if library else None
    known, unknown = load_matching_set(folder, None)
    shapes = [record.shape() for record in known[: max(assets)]]
    contest = Contest(shapes, [record.shape() for record in unknown[:targets]])
    with progress_bar() as progress:
        for size in assets:
            contestants = Contestants(shapes[:size], networks)
            for name, share in product(method, cut):
                scans = Scans(share / 100, room, view, seed)
                figures = contest.score(contestants, name, scans, count, progress)
                row = {"row": name, "assets": len(contestants.assets), "cut": share}
                cells = ", ".join(f"{title} {value:.2f}" for title, value in figures.items())
                line = f"{name}, {row['assets']} assets, {share}% cut away: {cells}"
                show({"source": str(folder), **row, **figures}, line, as_json)
