"""Who gets in, what bad clients can do, and how the process starts and ends."""

import os
import stat
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from socket import create_connection

import pytest
import zmq

from shapekin.wire import channel, codec
from shapekin.wire import messages as m
from shapekin.wire.client import Client
from shapekin.wire.connection import ALREADY_RUNNING_EXIT_CODE, CONNECTION_FILE
from shapekin.wire.errors import ServerError
from shapekin.wire.limits import MAX_FRAME_BYTES
from shapekin.wire.version import VERSION
from tests.servers import Server
from tests.service.raw import raw_socket
from tests.waiting import wait_until
from tests.wire.malformed import frames_of, malformed_messages


def test_the_connection_string_is_all_that_a_client_needs(server):
    with Client(server.connection.to_text()) as client:
        status = wait_until(lambda: (status := client.status()).ready and status)
    assert status.version == VERSION
    assert status.device


def test_a_client_with_a_key_of_its_own_making_gets_no_answer(server, client):
    stranger = replace(server.connection, client_key=os.urandom(32))
    with raw_socket(stranger) as socket, raw_socket(stranger, encrypted=False) as unencrypted:
        for each in (socket, unencrypted):
            each.send_multipart(frames_of(m.GetStatus()))
        wait_until(lambda: "wrong key" in server.log.read_text())
        assert client.status()
        assert not socket.poll(200) and not unencrypted.poll(0)


@pytest.mark.parametrize("key", ["client_key", "server_key"])
def test_a_wrong_key_is_an_error_and_not_a_wait(server, key):
    wrong = replace(server.connection, **{key: os.urandom(32)})
    with Client(wrong) as client, pytest.raises(ServerError, match="connection string again"):
        client.status()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows protects the folder instead")
def test_only_the_user_can_read_the_keys(server):
    for name in (CONNECTION_FILE, "keys.json"):
        assert stat.S_IMODE((server.home / name).stat().st_mode) == 0o600
    assert server.connection.to_text()[-40:] not in server.log.read_text()


def test_a_version_mismatch_names_both_versions(client, monkeypatch):
    monkeypatch.setattr(channel, "VERSION", "99.1.0")
    with pytest.raises(ServerError, match=f"{VERSION} and the client is 99.1.0"):
        client.libraries()


def test_every_malformed_message_gets_one_answer_and_none_is_a_bug(server, client, library):
    with raw_socket(server.connection) as socket:
        for frames in malformed_messages(600, seed=1, library=library):
            socket.send_multipart(frames)
            reply = socket.recv_multipart()
            if codec.read_envelope(reply)[1] == codec.FAILURE:
                assert "This is a bug" not in codec.decode(reply, m.Failure).message, frames
    for job in client.status().jobs:
        client.submit(m.CancelJob(job.id)).result()


def test_an_oversized_frame_cuts_off_only_its_sender(server, client):
    with raw_socket(server.connection) as socket:
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as events:
            socket.send(bytes(2 * MAX_FRAME_BYTES))
            assert events.poll(60_000)
            socket.disable_monitor()
        assert client.status()


def test_a_client_that_floods_and_never_reads_holds_nobody_up(server, client, library):
    with raw_socket(server.connection, rcvhwm=1, sndhwm=0) as flooder:
        for number in range(1_000):
            flooder.send_multipart(frames_of(m.GetPrototypes(library), number))
        assert client.info(library).members == 24
    assert client.info(library).members == 24


def test_connections_that_stall_or_talk_nonsense_hold_nobody_up(server, client):
    address = server.connection.host, server.connection.port
    with ExitStack() as stack:
        for opening in (b"", b"\xff", b"\xff" + bytes(8) + b"\x7f\x03", b"GET / HTTP/1.1\r\n\r\n"):
            stack.enter_context(create_connection(address)).sendall(opening)
        assert client.status()


def test_a_second_server_leaves_the_first_alone(server, client):
    command = [sys.executable, "-m", "shapekin.service", "--home", server.home]
    second = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert second.returncode == ALREADY_RUNNING_EXIT_CODE
    assert "already running" in second.stderr
    assert client.status()


def test_the_string_outlives_a_kill_and_the_server_ends_with_its_parent(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        with Server(tmp_path, parent=parent.pid) as server:
            text = server.connection.to_text()
            server.process.kill()
            server.process.wait()
            server.start()
            with Client(text) as client:
                assert client.status()
            parent.kill()
            assert server.process.wait(60) == 0
        assert not (tmp_path / CONNECTION_FILE).exists()


def test_numpy_is_not_imported_before_its_threads_are_set():
    code = "import sys, shapekin.service.__main__; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_server_listens_before_it_imports_torch():
    code = "import sys, shapekin.service.server; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
