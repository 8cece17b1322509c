import pytest

from shapekin import Library


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """Makes an untrained library from labelled shapes."""

    def make(cases):
        library = Library.create(tmp_path_factory.mktemp("parts") / "taught.shapekin", "cpu")
        for case in cases:
            library.teach(*case)
        return library

    return make


@pytest.fixture(scope="session")
def chair_library(taught, chairs):
    """Shared: don't teach it."""
    with_arms = [case for case in chairs[:24] if "arms" in case[1].names]
    without = [case for case in chairs[:24] if "arms" not in case[1].names]
    return taught(with_arms[:2] + without[:3])
