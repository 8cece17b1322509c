"""Several processes under torchrun. With one process, everything here does nothing."""

import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import torch

Item = TypeVar("Item")

# The others wait while the leader saves a large library. NCCL's own limit is ten minutes.
_LONGEST_WAIT = timedelta(hours=4)


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def is_leader() -> bool:
    return rank() == 0


def share_of(items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: world_size()]


@contextmanager
def process_group(device: "torch.device") -> Iterator[None]:
    import torch
    import torch.distributed as dist

    if world_size() == 1 or dist.is_initialized():
        yield
        return
    # An optimiser imports this later. It would then hold the group open, and abort the exit.
    importlib.import_module("torch._dynamo")
    on_card = device.type == "cuda"
    if on_card and device.index is not None:
        torch.cuda.set_device(device)  # NCCL sends objects by the current card
    dist.init_process_group("nccl" if on_card else "gloo", timeout=_LONGEST_WAIT)
    try:
        yield
    finally:
        dist.destroy_process_group()


def sum_over_ranks(tensors: "Sequence[torch.Tensor]") -> None:
    """Replace each tensor by its sum over all processes, in one exchange."""
    if world_size() == 1:
        return
    import torch

    flat = torch.cat([tensor.flatten() for tensor in tensors])
    torch.distributed.all_reduce(flat)
    for tensor, total in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
        tensor.copy_(total.view_as(tensor))


def gather(value: Item) -> list[Item]:
    """Every process's value, in the order of their ranks."""
    if world_size() == 1:
        return [value]
    import torch.distributed as dist

    values: list[Any] = [None] * world_size()
    dist.all_gather_object(values, value)
    return values


def from_leader(compute: Callable[[], Item]) -> Item:
    """The leader's result, so that machines that round differently still agree."""
    result: Any = compute() if is_leader() else None
    return gather(result)[0]


def map_shared(function: Callable[[Any], Item], items: Sequence[Any]) -> list[Item]:
    """`function` of every item, in order, with each process computing its share."""
    shares = gather([function(item) for item in share_of(items)])
    return [shares[index % len(shares)][index // len(shares)] for index in range(len(items))]
