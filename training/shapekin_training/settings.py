"""Everything that decides a training run, and the presets."""

import math
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from shapekin.linear.architecture import Alignment, Architecture, Basis
from shapekin.wire.errors import InputError

Preset = Literal["quick", "thorough", "paper"]
Supervision = Literal["none", "classes", "parts"]

MATCHER = "matcher"
"""Settings whose names start with this belong to `matcher.settings`."""


def between(default: Any, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """The defaults are the `quick` preset. docs/training.md explains each one."""

    prototypes: int = between(0, 0, 1024)  # 0 follows the size of the set
    dimensions: int = between(5, 0, 64)
    points: int = between(1024, 64, 16384)
    alignment: Alignment = "affine"
    basis: Basis = "implicit"
    supervision: Supervision = "none"
    orient: bool = True
    split_pieces: bool = False
    seed: int = between(0, 0, 2**32 - 1)

    encoder_points: int = between(192, 16, 16384)
    encoder_widths: tuple[int, ...] = between((32, 64, 192), 1, 8192)
    pooled_widths: tuple[int, ...] = between((128,), 1, 8192)
    head_widths: tuple[int, ...] = between((), 1, 8192)
    field_waves: int = between(64, 0, 8192)
    shared_field_widths: tuple[int, ...] = between((), 1, 8192)
    own_field_widths: tuple[int, ...] = between((), 1, 8192)

    start: Literal["graph", "kmeans++"] = "graph"
    curriculum: Literal["timed", "plateau"] = "timed"
    steps: int = between(700, 1, 10**9)
    epochs: int = between(300, 1, 10**9)
    batch_size: int = between(24, 2, 65536)
    learning_rate: float = between(4e-3, 1e-9, 1)
    precondition: bool = True
    stretch: float = between(0.12, 0, 1)
    choice_points: int = between(256, 16, 16384)

    def __post_init__(self) -> None:
        check_fields(self)
        if not self.encoder_widths:
            raise InputError("The setting encoder_widths needs at least one width.")

    def architecture(self, shapes: int, classes: int = 1) -> Architecture:
        """The model for a set of this size. Every class gets a prototype, and no shape has two."""
        usual = min(20, round(math.sqrt(shapes / 2)))
        prototypes = self.prototypes or max(usual, classes)
        if not classes <= prototypes <= shapes:
            bound = f"{classes}, one a class" if prototypes < classes else f"{shapes}, one a shape"
            side = "least" if prototypes < classes else "most"
            raise InputError(f"{prototypes} prototypes won't do. Ask for at {side} {bound}.")
        sizes = {size.name: getattr(self, size.name) for size in fields(Architecture)}
        return Architecture(**{**sizes, "prototypes": prototypes})


def check_fields(settings: Any, prefix: str = "") -> None:
    """Refuse what a frozen dataclass's types and ranges don't allow. Lists become tuples."""
    for setting in fields(settings):
        value = getattr(settings, setting.name)
        if isinstance(value, list):
            object.__setattr__(settings, setting.name, value := tuple(value))
        if wanted := _unmet(value, setting.type, setting.metadata.get("range", (0, 1))):
            raise InputError(f"The setting {prefix}{setting.name} must be {wanted}, not {value!r}.")


def _unmet(value: Any, kind: Any, limits: tuple[float, float]) -> str:
    """What the value should have been, or nothing if it is fine."""
    low, high = limits
    if get_origin(kind) is Literal:
        return "" if value in get_args(kind) else "one of " + ", ".join(get_args(kind))
    if get_origin(kind) is tuple:
        fine = isinstance(value, tuple) and not any(_unmet(item, int, limits) for item in value)
        return "" if fine else f"a list of whole numbers from {low} to {high}"
    if kind is bool:
        return "" if isinstance(value, bool) else "true or false"
    fine = isinstance(value, kind | int) and not isinstance(value, bool) and low <= value <= high
    return "" if fine else f"a {'whole ' if kind is int else ''}number from {low} to {high}"


PRESETS: dict[str, Settings] = {
    "quick": Settings(),
    "thorough": Settings(
        encoder_points=256,
        encoder_widths=(32, 64, 256),
        pooled_widths=(256,),
        field_waves=192,
        steps=28000,
        epochs=1000,
        batch_size=32,
        learning_rate=3e-3,
    ),
    "paper": Settings(
        prototypes=10,
        orient=False,
        encoder_points=16384,
        encoder_widths=(64, 128, 1024),
        pooled_widths=(),
        head_widths=(128,),
        field_waves=0,
        own_field_widths=(128, 128, 128),
        start="kmeans++",
        curriculum="plateau",
        steps=10**9,
        epochs=1000,
        batch_size=64,
        learning_rate=1e-3,
        precondition=False,
        stretch=0,
        choice_points=16384,
    ),
}


def load_settings(
    preset: str = "quick", file: str | Path | None = None, **overrides: Any
) -> Settings:
    """A preset, changed by a TOML file and then by the overrides that are not None."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    changes = changes_in(file, overrides)
    changes = {name: value for name, value in changes.items() if not name.startswith(MATCHER)}
    names = [setting.name for setting in fields(Settings)]
    for name in changes:
        if name not in names:
            raise InputError(f"There is no setting {name!r}. Choose from {', '.join(names)}.")
    return replace(PRESETS[preset], **changes)


def changes_in(file: str | Path | None, overrides: dict[str, Any]) -> dict[str, Any]:
    changes = {} if file is None else _read_toml(Path(file))
    return changes | {name: value for name, value in overrides.items() if value is not None}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} can't be read as TOML in UTF-8: {error}") from error
