import queue
import threading

import pytest

from shapekin.service import workers
from shapekin.service.workers import Workers
from shapekin.wire.errors import ServerError
from shapekin.wire.limits import MAX_REQUESTS_PER_CLIENT


class Bench:
    """Workers on which a b"slow" request lasts until it is released."""

    def __init__(self):
        self.release = threading.Semaphore(0)
        self.started, self.delivered = queue.Queue(), queue.Queue()
        self.workers = Workers(2, self._answer, lambda client, _: self.delivered.put(client))

    def _answer(self, frames):
        self.started.put(frames[-1])
        if frames[0] == b"slow":
            self.release.acquire()
        return frames


@pytest.fixture
def bench():
    made = Bench()
    yield made
    made.release.release(100)
    made.workers.close(10)


def test_a_flood_of_slow_requests_leaves_a_worker_for_others(bench):
    for _ in range(MAX_REQUESTS_PER_CLIENT):
        bench.workers.submit(b"flooder", [b"slow"])
    with pytest.raises(ServerError, match="Too many"):
        bench.workers.submit(b"flooder", [b"slow"])
    bench.workers.submit(b"artist", [b"quick"])
    assert bench.delivered.get(timeout=60) == b"artist"


def test_a_newcomer_goes_before_the_backlog_of_others(bench):
    for client in (b"a", b"b", b"c"):
        for _ in range(10):
            bench.workers.submit(client, [b"slow", client])
    for _ in range(3):
        bench.started.get(timeout=60)
    bench.workers.submit(b"new", [b"slow", b"new"])
    turns = []
    for _ in range(4):
        bench.release.release()
        turns.append(bench.started.get(timeout=60))
    assert b"new" in turns


def test_memory_is_bounded_and_a_vanished_client_gives_its_share_back(bench, monkeypatch):
    monkeypatch.setattr(workers, "MAX_QUEUED_BYTES", 1_000)
    for _ in range(2):
        bench.workers.submit(b"gone", [b"slow"])
        bench.started.get(timeout=60)
    bench.workers.submit(b"gone", [bytes(900)])
    with pytest.raises(ServerError, match="busy"):
        bench.workers.submit(b"artist", [bytes(900)])
    bench.workers.drop(b"gone")
    bench.workers.submit(b"artist", [bytes(900)])
    assert bench.delivered.get(timeout=60) == b"artist"
