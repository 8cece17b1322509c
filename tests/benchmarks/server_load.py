"""Many clients on loopback while a job trains: lost or crossed replies, memory, status latency."""

import argparse
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from shapekin.generators import generate
from shapekin.wire import messages as m
from shapekin.wire.client import Client
from shapekin.wire.errors import LibraryError, ShapekinError
from shapekin.wire.shape import Shape
from tests.benchmarks.timing import print_table
from tests.servers import Server
from tests.waiting import wait_until

MIX = {
    "status": 35,
    "info": 20,
    "missing": 15,
    "member": 14,
    "list": 5,
    "fit": 5,
    "segment": 5,
    "teach": 1,
}


class Visitor:
    """One client. Every answer is checked against something that only its own request holds."""

    def __init__(self, client: Client, number: int, chairs: list) -> None:
        self.client, self.chairs, self.dice = client, chairs, random.Random(number)
        self.own = f"Client {number}"
        self.status_seconds: list[float] = []
        self.outcomes: Counter[str] = Counter()

    def visit(self, count: int) -> None:
        """In bursts of three, so that replies can overtake each other."""
        kinds = self.dice.choices(list(MIX), list(MIX.values()), k=count)
        for start in range(0, count, 3):
            burst = kinds[start : start + 3]
            asked = [self.question(kind) for kind in burst if kind != "status"]
            pendings = [(self.client.submit(request), check) for request, check in asked]
            for _ in range(burst.count("status")):
                sent = time.perf_counter()
                self.judge(self.client.submit(m.GetStatus()), lambda status: len(status.jobs) == 1)
                self.status_seconds.append(time.perf_counter() - sent)
            for pending, check in pendings:
                self.judge(pending, check)

    def judge(self, pending, check: Callable) -> None:
        try:
            answer = pending.result(timeout=300)
        except LibraryError as error:
            answer = error
        except ShapekinError:
            self.outcomes["lost"] += 1
            return
        self.outcomes["right" if check(answer) else "wrong"] += 1

    def question(self, kind: str) -> tuple[m.Request, Callable]:
        shape, _ = self.dice.choice(self.chairs)
        mark = self.dice.randrange(10**6)
        moved = Shape(shape.vertices + 100 * mark, shape.triangles, shape.triangle_polygons)
        return {
            "info": (m.GetInfo(self.own), lambda info: info.name == self.own),
            "missing": (m.GetInfo(f"none {mark}"), lambda error: f"'none {mark}'" in str(error)),
            "member": (
                m.GetMemberShape("Chairs", shape.source),
                lambda s: s.source == shape.source,
            ),
            "list": (m.ListLibraries(), lambda entries: self.own in [e.name for e in entries]),
            "fit": (
                m.Reconstruct("Chairs", moved, refine=False),
                lambda fitted: abs(fitted.points.mean() - 100 * mark) < 50,
            ),
            "segment": (
                m.Segment("Chairs", shape),
                lambda reply: len(reply.segmentation.labels.indices) == shape.element_count,
            ),
            "teach": (m.Teach(self.own, *self.chairs[0]), lambda reply: reply is None),
        }[kind]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--requests", type=int, default=5_000)
    arguments = parser.parse_args()
    chairs = [generate("chair", seed) for seed in range(12)]
    shapes = tuple(shape for shape, _ in chairs)

    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        visitors = [Visitor(server.client(), n, chairs) for n in range(arguments.clients)]
        client = visitors[0].client
        client.train("Chairs", shapes, steps=40)
        for chair in chairs[:3]:
            client.teach("Chairs", *chair)
        for visitor in visitors:
            client.teach(visitor.own, *chairs[0])
        client.segment("Chairs", shapes[-1])
        endless = {"steps": 10**8, "epochs": 10**8}
        job = client.submit(m.OpenJob("Endless", settings=endless)).result().id
        client.submit(m.AddShapes(job, shapes)).result()
        client.submit(m.StartJob(job)).result()
        wait_until(lambda: client.status().jobs[0].state == "running")

        memory, start = [], time.perf_counter()
        share = -(-arguments.requests // (5 * len(visitors)))
        with ThreadPoolExecutor(len(visitors)) as pool:
            for _ in range(5):
                list(pool.map(lambda visitor: visitor.visit(share), visitors))
                memory.append(psutil.Process(server.process.pid).memory_info().rss / 1e6)
        seconds = time.perf_counter() - start
        progress = client.submit(m.CancelJob(job)).result().progress
        for visitor in visitors:
            visitor.client.close()

    outcomes = sum((visitor.outcomes for visitor in visitors), Counter())
    waits = np.concatenate([visitor.status_seconds for visitor in visitors]) * 1000
    rows = [
        ("Requests", f"{outcomes.total():,} from {len(visitors)} clients in {seconds:.0f} s"),
        ("Lost, wrong", f"{outcomes['lost']}, {outcomes['wrong']}"),
        (
            "Status ms: median, p99, max",
            "{:.1f}, {:.1f}, {:.1f}".format(*np.percentile(waits, [50, 99, 100])),
        ),
        ("Server MB after each fifth", ", ".join(f"{size:.0f}" for size in memory)),
        ("Training meanwhile", f"{progress.stage}, step {progress.done:,}"),
    ]
    print_table(["Measure", "Result"], rows)
    raise SystemExit(outcomes["right"] < outcomes.total())


if __name__ == "__main__":
    main()
