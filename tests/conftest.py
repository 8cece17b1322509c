import os
import signal

import pytest
import torch

from shapekin import Library
from shapekin.generators import generate

pytest_plugins = ["tests.servers"]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the tests out of the user's own cache and libraries."""
    os.environ["SHAPEKIN_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session", autouse=True)
def working_ctrl_c():
    """A shell starts its background jobs with the signal ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def chairs():
    """Labelled chairs. The taught library has seen the first 24, and none of the rest."""
    return [generate("chair", seed) for seed in range(32)]


@pytest.fixture(scope="session")
def taught_library_path(chairs, tmp_path_factory):
    """Shared by all tests: copy it before changing it."""
    members = {shape.source: (shape, labels) for shape, labels in chairs[:24]}
    path = tmp_path_factory.mktemp("library") / "chairs.shapekin"
    library = Library.train([shape for shape, _ in members.values()], path, steps=120, device="cpu")
    for source in library.suggest(6):
        library.teach(*members[source])
    return path
