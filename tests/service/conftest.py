import pytest


@pytest.fixture
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def library(server, taught_library_path, request):
    """The name of this test's own copy of the taught library."""
    name = request.node.originalname
    server.add_library(name, taught_library_path)
    yield name
    (server.home / "libraries" / f"{name}.shapekin").unlink(missing_ok=True)
