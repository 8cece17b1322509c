"""`shapekin evaluate`: the paper's five tables, each by one command."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from cyclopts import App, Parameter, validators

from shapekin_training.distributed import is_leader, process_group
from shapekin_training.settings import Preset, load_settings

from ..wire.errors import InputError
from .evaluate_matcher import matcher
from .evaluate_matching import matching
from .evaluate_parts import parts
from .options import AsJson, Device
from .terminal import progress_bar, show

if TYPE_CHECKING:
    from ..evaluation.experiment import Conditions

evaluate = App(name="evaluate", help="Score the models on a public data set.")
evaluate.command(matcher, name="matcher")
evaluate.command(matching, name="matching")
evaluate.command(parts, name="parts")

_SEGMENTATION_POINTS = 2048

DataSet = Annotated[Path, Parameter(name="FOLDER", help="The data set, as it is handed out.")]
Rows = Annotated[list[str] | None, Parameter(help="Only these rows. By default all of them.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Budget:
    """How each row is trained.

    Args:
        preset: paper is the paper's own model and schedule, and takes hours.
        settings: A TOML file that changes the preset.
        steps: At most this many steps a run.
        runs: How many seeds to average over.
        seed: The first seed.
        orient: Search for each shape's orientation. By default as the preset says.
    """

    preset: Preset = "thorough"
    settings: Path | None = None
    steps: int | None = None
    runs: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1
    seed: int | None = None
    orient: Annotated[bool | None, Parameter(negative="--no-orient")] = None
    device: Device = None
    as_json: AsJson = False


_DEFAULT_BUDGET = Budget()


@evaluate.command(name="table1")
def table1(
    folder: DataSet, /, *, row: Rows = None, refine: bool = False, budget: Budget = _DEFAULT_BUDGET
) -> None:
    """Clustering accuracy and Chamfer distance on ModelNet, for every variant of the model.

    Args:
        refine: Also score the refined reconstructions against fresh samples.
    """
    _cluster(folder, row, budget, rotated=False, refine=refine)


@evaluate.command(name="table2")
def table2(folder: DataSet, /, *, row: Rows = None, budget: Budget = _DEFAULT_BUDGET) -> None:
    """The same on ModelNet with each shape turned about z at random."""
    _cluster(folder, row, budget, rotated=True, refine=False)


@evaluate.command(name="table3")
def table3(
    folder: DataSet,
    /,
    *,
    encoder: Literal["shared", "per-class"] | None = None,
    budget: Budget = _DEFAULT_BUDGET,
) -> None:
    """Ten-shot segmentation of ShapeNetPart, from random members and by vote.

    Args:
        encoder: One encoder for all classes, or one each. By default both are scored.
    """
    from ..evaluation.datasets import load_shapenetpart
    from ..evaluation.experiment import cases_of
    from ..evaluation.few_shot import Encoder, score_few_shot

    with _conditions(budget, points=_SEGMENTATION_POINTS) as conditions:
        cases = cases_of(load_shapenetpart(folder), conditions)
        for each in [encoder] if encoder else get_args(Encoder):
            _show_runs(
                folder, each, budget, conditions, partial(score_few_shot, cases, encoder=each)
            )


@evaluate.command(name="table4")
def table4(
    folder: DataSet, /, *, percent: tuple[float, ...] = (1, 5), budget: Budget = _DEFAULT_BUDGET
) -> None:
    """Low-shot segmentation of ShapeNetPart, trained with part labels.

    Args:
        percent: The labelled share of the training shapes.
    """
    from ..evaluation.datasets import load_shapenetpart
    from ..evaluation.experiment import cases_of
    from ..evaluation.few_shot import score_low_shot

    if not all(0 < share <= 100 for share in percent):
        raise InputError("--percent must be above 0 and at most 100.")
    with _conditions(budget) as conditions:
        cases = cases_of(load_shapenetpart(folder), conditions)
        for share in percent:
            score = partial(score_low_shot, cases, percent=share)
            _show_runs(folder, f"{share:g}%", budget, conditions, score)


@evaluate.command(name="table5")
def table5(
    folder: DataSet, /, *, learn_from: Path | None = None, budget: Budget = _DEFAULT_BUDGET
) -> None:
    """A linear SVM on ModelNet, with three kinds of features from an unsupervised model.

    Args:
        learn_from: Shapes to train the model on; the paper has ShapeNetCore. By default
            ModelNet's training shapes.
    """
    from ..evaluation.datasets import load_modelnet
    from ..evaluation.experiment import cases_of, unlabelled_records
    from ..evaluation.features import score_features

    with _conditions(budget) as conditions:
        cases = cases_of(load_modelnet(folder), conditions)
        others = cases_of(unlabelled_records(learn_from), conditions) if learn_from else None
        _show_runs(folder, "svm", budget, conditions, partial(score_features, cases, others))


def _cluster(
    folder: Path, rows: list[str] | None, budget: Budget, *, rotated: bool, refine: bool
) -> None:
    from ..evaluation.clustering import ROTATED_ROWS, ROWS, score_clustering
    from ..evaluation.datasets import load_modelnet
    from ..evaluation.experiment import cases_of

    for row in rows or ():
        if row not in ROWS:
            raise InputError(f"There is no row {row!r}. Choose from {', '.join(ROWS)}.")
    with _conditions(budget) as conditions:
        cases = cases_of(load_modelnet(folder), conditions, rotated=rotated)
        score = partial(score_clustering, cases, refine=refine)
        for row in rows or (ROTATED_ROWS if rotated else ROWS):
            _show_runs(folder, row, budget, conditions.changed(**ROWS[row]), score)


@contextmanager
def _conditions(budget: Budget, **fixed: Any) -> Iterator["Conditions"]:
    from ..evaluation.experiment import Conditions
    from ..linear.device import choose_device

    chosen = {"steps": budget.steps, "seed": budget.seed, "orient": budget.orient, **fixed}
    settings = load_settings(budget.preset, budget.settings, **chosen)
    device = choose_device(budget.device)
    with process_group(device), progress_bar() as progress:
        yield Conditions(settings, device, progress)


def _show_runs(
    folder: Path,
    row: str,
    budget: Budget,
    conditions: "Conditions",
    score: Callable[["Conditions"], dict[str, float]],
) -> None:
    runs = []
    for seed in range(conditions.settings.seed, conditions.settings.seed + budget.runs):
        start = time.monotonic()
        runs.append({**score(conditions.changed(seed=seed)), "seconds": time.monotonic() - start})
    columns = {name: [run[name] for run in runs] for name in runs[0]}
    means = {name: statistics.fmean(values) for name, values in columns.items()}
    cells = [
        f"{name} {means[name]:.2f}" + (f" ± {statistics.stdev(values):.2f}" if runs[1:] else "")
        for name, values in columns.items()
    ]
    if is_leader():
        record = {"source": str(folder), "row": row, **means, "runs": runs}
        show(record, f"{row}: {', '.join(cells)}", budget.as_json)
