"""The self-check, with stand-ins for the Triton kernels on the CPU."""

from types import SimpleNamespace

import pytest
import torch

from shapekin.kernels import BackendStatus, backend_status, cpu, selection, twin

CPU = torch.device("cpu")


@pytest.fixture
def choose(monkeypatch):
    def choose(load):
        monkeypatch.setattr(selection, "_triton_backend", load)
        return selection.cuda_backend(CPU, torch.float32)

    monkeypatch.setattr(selection, "_cuda_problems", {})
    return choose


@pytest.mark.filterwarnings("error")
def test_kernels_that_agree_are_used(choose):
    assert choose(lambda: cpu) is cpu


def test_kernels_that_fail_to_build_are_explained_once(choose, recwarn):
    def load():
        raise RuntimeError("Failed to find C compiler")

    assert choose(load) is choose(load) is twin
    (warning,) = recwarn
    assert "Failed to find C compiler" in str(warning.message)


def ties_to_the_highest_index(queries, points):
    distances, indices = cpu.search(queries, points.flip(1))
    return distances, points.shape[1] - 1 - indices


@pytest.mark.parametrize(
    "fault",
    [
        {"search": ties_to_the_highest_index},
        {"scores": lambda x, y, group: cpu.scores(x, y, group) * 1.001},
        {"gradient": lambda x, y, outgoing, _: cpu.gradient(x, y, outgoing, None)},
    ],
)
def test_kernels_that_disagree_are_not_used(choose, fault):
    with pytest.warns(RuntimeWarning, match="wrong answers"):
        assert choose(lambda: SimpleNamespace(**vars(cpu) | fault)) is twin


def test_the_status_tells_each_card_apart(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(selection, "_cuda_problem", lambda card, _: "old" if card.index else None)
    assert backend_status()[:3] == [
        BackendStatus("cpu", "numba", None),
        BackendStatus("cuda:0", "triton", None),
        BackendStatus("cuda:1", "torch", "old"),
    ]
