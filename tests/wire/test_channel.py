"""The client against a door that the test answers by hand, to get every order of events."""

import os
import threading
from contextlib import closing

import numpy as np
import pytest

from shapekin.service.door import Door, public_key
from shapekin.service.home import Identity
from shapekin.wire import channel, codec, link
from shapekin.wire import messages as m
from shapekin.wire.client import Client
from shapekin.wire.connection import Connection
from shapekin.wire.errors import InputError, ServerError, ShapekinError
from shapekin.wire.shape import Shape
from tests.waiting import wait_until
from tests.wire.malformed import TETRAHEDRON


class Puppet:
    def __init__(self):
        self.identity = Identity(os.urandom(32), os.urandom(32))
        self.door = Door(self.identity)
        self.port = self.door.listen("127.0.0.1", None, None)
        keys = public_key(self.identity.server_secret), self.identity.client_secret
        self.client = Client(Connection("127.0.0.1", self.port, *keys))

    def next_request(self):
        """The next request after any greeting, and a function that answers it."""
        sender, frames = wait_until(lambda: self.client.pump() or self.door.receive(0.01))
        number, kind = codec.read_envelope(frames)

        def answer(value):
            self.door.send(sender, codec.encode(number, codec.REPLY, value))

        if kind == "Hello":
            answer(None)
            return self.next_request()
        return codec.decode(frames, codec.request_type(kind)), answer

    def restart(self):
        self.door.close()
        self.door = Door(self.identity)
        self.door.listen("127.0.0.1", self.port, None)

    def close(self):
        self.client.close()
        self.door.close()


@pytest.fixture
def puppet():
    with closing(Puppet()) as made:
        yield made


def test_replies_find_their_requests_in_any_order(puppet):
    pendings = [puppet.client.submit(m.Suggest(name, 1)) for name in "abc"]
    for request, answer in reversed([puppet.next_request() for _ in pendings]):
        answer([request.library])
    assert [pending.result() for pending in pendings] == [["a"], ["b"], ["c"]]


def test_a_late_reply_never_answers_another_request(puppet):
    first = puppet.client.submit(m.Suggest("a", 1))
    _, answer_first = puppet.next_request()
    with pytest.raises(ServerError, match="no answer"):
        first.result(timeout=0)
    second = puppet.client.submit(m.Suggest("b", 1))
    _, answer_second = puppet.next_request()
    answer_first(["late"])
    answer_second(["mine"])
    assert second.result() == ["mine"]


def test_status_passes_a_long_queue_and_cancelled_requests_are_never_sent(puppet):
    pendings = [puppet.client.submit(m.Suggest("a", count)) for count in range(100)]
    in_flight = [puppet.next_request() for _ in range(channel._WINDOW_REQUESTS)]
    puppet.client.submit(m.GetStatus())
    assert puppet.next_request()[0] == m.GetStatus()
    for pending in pendings[:-1]:
        pending.cancel()
    for _, answer in in_flight:
        answer([])
    assert puppet.next_request()[0] == m.Suggest("a", 99)
    with pytest.raises(ShapekinError, match="cancelled"):
        pendings[0].result()


def test_a_restart_fails_what_was_pending_and_the_next_request_reconnects(puppet):
    lost = puppet.client.submit(m.Suggest("a", 1))
    puppet.next_request()
    puppet.restart()
    with pytest.raises(ServerError, match="stopped or was cut off"):
        lost.result()
    again = puppet.client.submit(m.Suggest("b", 1))
    request, answer = puppet.next_request()
    answer([request.library])
    assert again.result() == ["b"]


def test_an_idle_client_makes_no_attempts_that_could_pile_up(puppet):
    puppet.client.submit(m.Suggest("a", 1))
    puppet.next_request()
    events = puppet.client._link._events
    puppet.door.close()
    seen = 0
    while seen < 5 and events.poll(400 if seen else 60_000):
        events.recv_multipart()
        seen += 1
    assert seen <= 2  # the break, and the notice of a retry that never comes


def test_a_server_that_is_slow_to_shake_hands_outlasts_the_connect_timeout(puppet):
    puppet.client._connect_timeout = 0
    pending = puppet.client.submit(m.Suggest("a", 1))
    assert puppet.client._link._events.poll(60_000)
    assert not pending.poll()
    puppet.next_request()[1](["a"])
    assert pending.result() == ["a"]


def test_a_slow_server_is_waited_for_and_a_frozen_one_is_not(puppet, monkeypatch):
    slow, frozen = (puppet.client.submit(m.Suggest(name, 1)) for name in "ab")
    _, answer = puppet.next_request()
    puppet.next_request()
    shaken = []
    check_key = puppet.door._check_key
    monkeypatch.setattr(puppet.door, "_check_key", lambda: shaken.append(check_key()))
    monkeypatch.setattr(link, "_QUIET_SECONDS", 0.01)
    wait_until(lambda: slow.poll() or puppet.door.receive(0.01) or len(shaken) > 2)
    answer(["late"])
    assert slow.result() == ["late"]
    monkeypatch.setattr(link, "_LOST_SECONDS", 0.1)
    with pytest.raises(ServerError, match="stopped or was cut off"):
        frozen.result()


def test_no_server_is_an_error_and_not_a_wait(puppet):
    puppet.door.close()
    with pytest.raises(ServerError, match=f"No server answers at 127.0.0.1:{puppet.port}"):
        puppet.client.status()


def test_what_the_socket_would_drop_is_refused_before_sending(puppet, monkeypatch):
    with pytest.raises(InputError, match="bytes of names"):
        puppet.client.info("x" * 2_000_000)
    with pytest.raises(InputError, match="can't be sent"):
        puppet.client.info(object())
    monkeypatch.setattr(channel, "MAX_MESSAGE_BYTES", 100)
    with pytest.raises(InputError, match="at most 100"):
        puppet.client.segment("a", TETRAHEDRON)


def test_a_large_shape_arrives_whole_and_starts_no_python_thread(puppet):
    cloud = Shape(np.random.default_rng(0).random((200_000, 3)))
    threads = set(threading.enumerate())
    puppet.client.submit(m.GetSliders("a", cloud))
    np.testing.assert_array_equal(puppet.next_request()[0].shape.vertices, cloud.vertices)
    assert set(threading.enumerate()) <= threads
