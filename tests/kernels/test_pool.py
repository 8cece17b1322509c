import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from shapekin.kernels import pool
from shapekin.kernels.pool import run_chunks

pytestmark = pytest.mark.timeout(30)


@pytest.fixture(autouse=True, params=["usual", "pool"])
def three_threads(monkeypatch, request):
    if request.param == "pool":
        monkeypatch.setattr(pool, "_on_threads", pool._on_threads)  # so that it is put back
        pool._use_new_pool()
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)


def add_one(start, stop, counts):
    assert start < stop
    counts[start:stop] += 1


@pytest.mark.parametrize("count", [0, 1, 2, 3, 100])
def test_every_item_is_visited_once(count):
    counts = np.zeros(count)
    run_chunks(add_one, count, counts)
    assert (counts == 1).all()


def test_chunks_run_at_the_same_time():
    meeting = threading.Barrier(2, timeout=10)
    run_chunks(lambda *_: meeting.wait(), 2)
    assert not meeting.broken


def test_nested_calls_from_many_threads_finish():
    def rows(start, stop, table):
        for row in table[start:stop]:
            run_chunks(add_one, len(row), row)

    tables = np.zeros((16, 9, 9))
    with ThreadPoolExecutor(8) as callers:
        list(callers.map(lambda table: run_chunks(rows, len(table), table), tables))
    assert (tables == 1).all()


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_reaches_the_caller_after_the_other_chunks_end(failing):
    meeting, ended = threading.Barrier(2, timeout=10), threading.Event()

    def chunk(start, _):
        meeting.wait()
        if start == failing:
            raise KeyError(start)
        ended.wait(0.05)
        ended.set()

    with pytest.raises(KeyError):
        run_chunks(chunk, 2)
    assert ended.is_set()
