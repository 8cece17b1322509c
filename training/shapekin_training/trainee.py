"""What `run` needs of a trainer, and the part of a checkpoint that all trainers have."""

from typing import Any, NamedTuple, Protocol

from torch import Tensor, nn, optim

from .dataset import CloudSet


class CurvePoint(NamedTuple):
    step: int
    stage: str
    loss: float


class Trainee(Protocol):
    data: CloudSet
    settings: Any
    """A dataclass. With the data, it tells whose checkpoint a file is."""
    curve: list[CurvePoint]

    @property
    def step(self) -> int: ...

    @property
    def steps(self) -> int: ...

    @property
    def stage_name(self) -> str: ...

    def advance(self) -> None:
        """Take one step."""

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """Tensors and plain values from which `restore` carries on. All processes must call it."""

    def restore(self, tensors: dict[str, Tensor], values: dict[str, Any]) -> None: ...


def learned_state(model: nn.Module, optimiser: optim.Optimizer) -> dict[str, Tensor]:
    tensors = {f"model.{name}": value for name, value in model.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"adam.{index}.{name}": value for name, value in moments.items()}
    return tensors


def restore_learned(
    model: nn.Module, optimiser: optim.Optimizer, tensors: dict[str, Tensor]
) -> None:
    model.load_state_dict({name: tensors[f"model.{name}"] for name in model.state_dict()})
    moments: dict[int, dict[str, Tensor]] = {}
    for key, value in tensors.items():
        if key.startswith("adam."):
            _, index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = value
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
