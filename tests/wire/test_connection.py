import pytest

from shapekin.wire.connection import Connection
from shapekin.wire.errors import InputError, ServerError

KEYS = bytes(range(32)), bytes(range(224, 256))


@pytest.mark.parametrize(
    "host, local",
    [("127.0.0.1", True), ("::1", True), ("localhost", True), ("127.0.0.1.example", False)],
)
def test_a_string_survives_a_terminal_that_wraps_it(host, local):
    connection = Connection(host, 5555, *KEYS)
    text = connection.to_text()
    assert Connection.from_text(f"  {text[:40]}\r\n{text[40:]}\n") == connection
    assert connection.is_local == local


def test_a_string_that_was_cut_short_is_refused_without_showing_it():
    text = Connection("localhost", 5555, *KEYS).to_text()
    for length in range(len(text)):
        with pytest.raises(InputError, match="not a whole connection string") as refusal:
            Connection.from_text(text[:length])
        assert text[30:40] not in str(refusal.value)


def test_the_keys_stay_out_of_tracebacks():
    assert repr(Connection("localhost", 1, *KEYS)) == "Connection(host='localhost', port=1)"


def test_an_empty_folder_has_no_server(tmp_path):
    with pytest.raises(ServerError, match="shapekin serve"):
        Connection.find(tmp_path)
