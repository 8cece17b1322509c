"""The Triton kernels: interpreted and compiled anywhere, and run for real where there is a card."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from shapekin.kernels import backend_status, chamfer_distance, chamfer_scores, nearest, selection

triton = pytest.importorskip("triton", reason="Triton has no build for this system")


def test_the_interpreted_kernels_agree_with_float64(request):
    tests = Path(__file__).with_name("test_agreement.py")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--noconftest", "-pno:cacheprovider", tests],
        env=os.environ | {"TRITON_INTERPRET": "1"},
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize(
    ("capability", "dtype"),
    [*((each, torch.float32) for each in (75, 86, 90, 120)), (90, torch.float64)],
)
def test_every_launch_compiles_without_atomics(capability, dtype, monkeypatch):
    """The back end's own launches go through Triton as far as the binary for an absent card."""
    from shapekin.kernels import cuda

    target = triton.backends.compiler.GPUTarget("cuda", capability, 32)
    card = SimpleNamespace(
        get_current_device=lambda: (capability, dtype),
        get_current_stream=lambda _: 0,
        get_current_target=lambda: target,
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", card)
    built = {}

    def compile_only(run, *args, **options):
        binary = run(*args, **options | {"warmup": True})
        built[binary.hash] = binary

    for kernel in (cuda.search_kernel, cuda.gradient_kernel):
        monkeypatch.setattr(kernel, "run", partial(compile_only, kernel.run))
    for sizes in ((131, 77), (1, 1), (64, 1024)):
        selection.every_result(cuda, *(torch.zeros(2, size, 3, dtype=dtype) for size in sizes))
    assert len(built) == 6, "three variants of two kernels, whatever the sizes"
    for binary in built.values():
        assert binary.asm["cubin"]
        assert f"sm_{capability}" in binary.asm["ptx"]
        assert not re.search(r"\b(atom|red)\.", binary.asm["ptx"])


def clouds(count, *sizes):
    torch.manual_seed(0)
    return [torch.randn(count, size, 3, device="cuda", requires_grad=True) for size in sizes]


def step(x, y):
    values = chamfer_distance(x, y) + nearest(x, y).distances.mean(dim=1)
    gradients = torch.autograd.grad(values.sum(), (x, y))
    return values.detach(), chamfer_scores(x, y[:, None]), *gradients


@pytest.mark.gpu
def test_the_self_check_passes():
    assert {each.backend for each in backend_status() if "cuda" in each.device} == {"triton"}


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(640, 1024, 1024), (70_000, 5, 3), (1, 4_300_000, 100)])
def test_grids_longer_than_65535_agree_with_the_cpu(shape):
    # Whole numbers make the distances exact, so that both devices find the same neighbours.
    x, y = ((each.detach() * 100).round().requires_grad_() for each in clouds(*shape))
    on_cpu = step(x.detach().cpu().requires_grad_(), y.detach().cpu().requires_grad_())
    for found, expected in zip(step(x, y), on_cpu, strict=True):
        assert (found.cpu() - expected).abs().max() <= 5e-3 * expected.abs().max()


@pytest.mark.gpu
def test_gradients_repeat_bit_for_bit():
    x, y = clouds(32, 4096, 50)
    first = step(x, y)
    assert all(all(map(torch.equal, step(x, y), first)) for _ in range(10))


@pytest.mark.gpu
def test_a_step_can_be_captured_and_replayed():
    x, y = clouds(8, 500, 300)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step(x, y)
    with torch.cuda.graph(graph):  # A capture fails if anything waits for the device.
        captured = step(x, y)
    x.detach().normal_()
    graph.replay()
    assert all(map(torch.equal, captured, step(x, y)))


@pytest.mark.gpu
def test_memory_is_linear_in_the_points():
    x, y = clouds(1, 100_000, 100_000)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    step(x, y)
    assert torch.cuda.max_memory_allocated() - before < 200 * 200_000


@pytest.mark.gpu
def test_offsets_beyond_int32():
    count = 2**31 // (3 * 1024) + 10
    if torch.cuda.mem_get_info()[0] < 10 * 2**30:
        pytest.skip("needs 10 GiB of free GPU memory")
    (target,) = clouds(1, 8)
    candidates = torch.randn(1, count, 1024, 3, device="cuda")
    last = chamfer_scores(target, candidates)[:, -5:]
    torch.testing.assert_close(last, chamfer_scores(target, candidates[:, -5:].clone()))
