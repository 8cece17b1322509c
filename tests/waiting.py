import time
from collections.abc import Callable


def wait_until(condition: Callable[[], object], seconds: float = 120):
    """The first true value of `condition`. The limit is only there to end a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value
