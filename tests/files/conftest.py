import pytest

from shapekin.files import read_labels, read_shape
from shapekin.wire.errors import InputError


@pytest.fixture
def put(tmp_path):
    """Writes a file, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(put):
    return lambda name, content: read_shape(put(name, content))


@pytest.fixture
def parts_of(read):
    """The part of each element of a file with this content."""

    def parts(name, content):
        shape = read(name, content)
        return read_labels(shape.source, shape).to_text()

    return parts


@pytest.fixture
def refusal(read):
    """The message that a file with this content is refused with. It names the file."""

    def refuse(name, content):
        with pytest.raises(InputError) as caught:
            read(name, content)
        assert name in str(caught.value)
        return str(caught.value)

    return refuse
