"""Malformed messages against a real server: each must get one reply, a named error or a result."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from shapekin.generators import generate
from shapekin.wire import codec
from shapekin.wire.messages import Failure
from tests.benchmarks.timing import print_table
from tests.servers import Server
from tests.service.raw import raw_socket
from tests.wire.malformed import malformed_messages

SECONDS_A_MESSAGE = 60
MEMORY_GROWTH_MB = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        chairs = [generate("chair", seed) for seed in range(4)]
        with server.client() as client:
            client.train("sample", [shape for shape, _ in chairs], steps=20)
            client.teach("sample", *chairs[0])
            client.segment("sample", chairs[1][0])
        process = psutil.Process(server.process.pid)
        before = peak = process.memory_info().rss / 1e6
        outcomes: Counter[str] = Counter()
        slowest, start = 0.0, time.perf_counter()
        with raw_socket(server.connection, rcvtimeo=SECONDS_A_MESSAGE * 1000) as socket:
            for frames in malformed_messages(arguments.count, arguments.seed):
                sent = time.perf_counter()
                socket.send_multipart(frames)
                outcomes[outcome_of(socket.recv_multipart(), frames)] += 1
                slowest = max(slowest, time.perf_counter() - sent)
                peak = max(peak, process.memory_info().rss / 1e6)
                if peak > before + MEMORY_GROWTH_MB:
                    raise SystemExit(f"The server grew to {peak:.0f} MB at {frames}.")
        seconds = time.perf_counter() - start

    print_table(["Outcome", "Messages"], [(name, f"{n:,}") for name, n in outcomes.most_common()])
    print(f"{seconds:.0f} s in all, slowest {slowest:.2f} s; memory {before:.0f} to {peak:.0f} MB")
    raise SystemExit(outcomes["unexpected exception"] > 0)


def outcome_of(reply: list[bytes], frames: list[bytes]) -> str:
    if codec.read_envelope(reply)[1] == codec.REPLY:
        return "still valid, and answered"
    failure = codec.decode(reply, Failure)
    if "This is a bug" in failure.message:
        print(failure.message, frames)
        return "unexpected exception"
    return failure.kind


if __name__ == "__main__":
    main()
