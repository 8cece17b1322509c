import os
import sys

import pytest

from tests.waiting import wait_until


@pytest.fixture
def supervise(addon, tmp_path, monkeypatch):
    """Makes supervisors of one folder, as several Blenders would."""
    monkeypatch.setenv("SHAPEKIN_PYTHON", os.environ.get("SHAPEKIN_PYTHON", sys.executable))
    made = []

    def make(remote=None):
        installation = addon.server.installation.Installation(tmp_path)
        made.append(addon.server.supervisor.Supervisor(tmp_path, installation, remote))
        return made[-1]

    yield make
    for supervisor in made:
        supervisor.stop()


def test_two_blenders_share_one_server_which_ends_with_its_owner(supervise):
    pair = supervise(), supervise()
    assert pair[0].connect() is None
    wait_until(lambda: [supervisor.connect() for supervisor in pair].count(None) == 0)

    def owners():
        for supervisor in pair:
            supervisor.poll()
        return [supervisor for supervisor in pair if supervisor._process]

    wait_until(lambda: len(owners()) == 1)
    [owner] = owners()
    guest, process = pair[pair[0] is owner], owner._process
    owner.stop()
    process.wait(60)
    wait_until(lambda: guest.poll() or guest.state.name == "STOPPED")
    assert wait_until(guest.connect).status()


def test_a_crash_is_told_with_its_log_and_waits_for_a_restart(addon, supervise):
    supervisor = supervise()
    wait_until(supervisor.connect)
    supervisor._process.kill()
    supervisor._process.wait()
    for _ in range(3):
        with pytest.raises(addon.wire.errors.ServerError, match="stopped unexpectedly") as crash:
            supervisor.connect()
        assert str(supervisor.log) in str(crash.value)
        assert supervisor._process is None
    supervisor.start()
    assert wait_until(supervisor.connect).status()


def test_a_server_that_cannot_start_says_why(addon, supervise, tmp_path):
    (tmp_path / "keys.json").write_text("damaged")
    with pytest.raises(addon.wire.errors.ServerError, match=r"keys\.json is damaged"):
        wait_until(supervise().connect)


def test_without_a_set_up_the_remedy_is_the_button(addon, supervise, monkeypatch):
    monkeypatch.delenv("SHAPEKIN_PYTHON")
    with pytest.raises(addon.wire.errors.ServerError, match="Set Up Server"):
        wait_until(supervise().connect)
