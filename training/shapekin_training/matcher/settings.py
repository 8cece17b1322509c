"""Everything that decides how the matcher is trained, and its presets."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from shapekin.matcher.networks.architecture import Architecture
from shapekin.wire.errors import InputError

from ..settings import MATCHER, between, changes_in, check_fields


@dataclass(frozen=True)
class MatcherSettings:
    """The defaults are the `thorough` preset. docs/shapematcher.md explains each one."""

    points: int = between(96, 16, 16384)
    surface_points: int = between(2048, 64, 65536)
    spread: bool = True
    neighbours: int = between(6, 2, 256)
    regions: int = between(12, 2, 64)
    edge_width: int = between(12, 1, 8192)
    moment_width: int = between(8, 0, 8192)
    context_widths: tuple[int, ...] = between((24,), 1, 8192)
    pooled_widths: tuple[int, ...] = between((32,), 1, 8192)
    mixing_widths: tuple[int, ...] = between((24, 24), 1, 8192)
    vector_width: int = between(16, 1, 8192)
    frame_widths: tuple[int, ...] = between((), 1, 8192)
    head_widths: tuple[int, ...] = between((48,), 1, 8192)
    token_widths: tuple[int, ...] = between((96, 32), 1, 8192)
    decoder_widths: tuple[int, ...] = between((24,), 1, 8192)

    pose: Literal["library", "free"] = "library"
    steps: int = between(14000, 3, 10**9)
    epochs: int = between(10**9, 1, 10**9)
    batch_size: int = between(12, 2, 65536)
    learning_rate: float = between(1e-2, 1e-9, 1)
    decay: Literal["linear", "stairs"] = "linear"
    stretch: float = between(0.1, 0, 1)
    seed: int = between(0, 0, 2**32 - 1)

    def __post_init__(self) -> None:
        check_fields(self, f"{MATCHER}_")
        for name in ("head_widths", "token_widths", "decoder_widths"):
            if not getattr(self, name):
                raise InputError(f"The setting {MATCHER}_{name} needs at least one width.")
        if not self.neighbours <= self.points <= self.surface_points:
            raise InputError(
                f"The setting {MATCHER}_points must lie between {MATCHER}_neighbours and "
                f"{MATCHER}_surface_points."
            )

    def architecture(self) -> Architecture:
        return Architecture(
            **{size.name: getattr(self, size.name) for size in fields(Architecture)}
        )


PRESETS: dict[str, MatcherSettings] = {
    "quick": MatcherSettings(points=64, neighbours=5, steps=3000),
    "thorough": MatcherSettings(),
    "paper": MatcherSettings(
        points=2500,
        surface_points=16384,
        spread=False,
        neighbours=40,
        edge_width=21,
        moment_width=0,
        context_widths=(21, 42, 341),
        pooled_widths=(170, 85),
        mixing_widths=(42,),
        vector_width=170,
        frame_widths=(170, 85),
        head_widths=(512, 512, 256),
        token_widths=(512, 256, 512, 1020),
        decoder_widths=(1022, 511, 255),
        pose="free",
        steps=10**9,
        epochs=200,
        learning_rate=6e-4,
        decay="stairs",
        stretch=0,
    ),
}
NAMES = (
    MATCHER,
    f"{MATCHER}_preset",
    *(f"{MATCHER}_{setting.name}" for setting in fields(MatcherSettings)),
)

MatcherPlan = MatcherSettings | Literal["keep", "drop"]


def load_matcher_plan(
    preset: str = "quick", file: str | Path | None = None, **overrides: Any
) -> MatcherPlan:
    """What a training does about the matcher, from the arguments of `load_settings`.

    `matcher=True`, or any of its settings, trains one. `matcher=False` drops the library's own.
    """
    settings = matcher_settings(preset, file, **overrides)
    changes = changes_in(file, overrides)
    if MATCHER not in changes:
        return settings if any(name in changes for name in NAMES) else "keep"
    if not isinstance(changes[MATCHER], bool):
        raise InputError(f"The setting {MATCHER} must be true or false, not {changes[MATCHER]!r}.")
    return settings if changes[MATCHER] else "drop"


def matcher_settings(
    preset: str = "quick", file: str | Path | None = None, **overrides: Any
) -> MatcherSettings:
    """A preset, changed by those keys of a TOML file and overrides that start with `matcher_`."""
    changes = changes_in(file, overrides)
    for name in changes:
        if name.startswith(MATCHER) and name not in NAMES:
            raise InputError(f"There is no setting {name!r}. Choose from {', '.join(NAMES)}.")
    own = {name.removeprefix(f"{MATCHER}_"): changes[name] for name in NAMES[1:] if name in changes}
    name = own.pop("preset", preset)
    if name not in list(PRESETS):
        raise InputError(f"The matcher has no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return replace(PRESETS[name], **{"seed": changes.get("seed", 0), **own})
