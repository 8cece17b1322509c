from dataclasses import replace
from unittest.mock import MagicMock

import bpy
import pytest

from tests.waiting import wait_until


@pytest.fixture
def preferences(addon):
    chosen = addon.server.session.preferences()
    yield chosen
    chosen.location, chosen.connection_string = "LOCAL", ""


def drawn(addon):
    """Whether commands are offered, and everything that the status row asked of its layout."""
    layout = MagicMock()
    return addon.server.draw_status(layout), str(layout.mock_calls)


def test_a_pasted_string_connects_and_shows_the_device(addon, addon_home, client, preferences):
    preferences.location = "REMOTE"
    preferences.connection_string = (addon_home / "connection.txt").read_text()
    wait_until(lambda: addon.server.connect() and addon.server.session.supervisor().status.ready)
    usable, calls = drawn(addon)
    assert usable and f"127.0.0.1: ready on {addon.server.connect().status().device}" in calls


def test_half_a_string_says_what_to_paste(addon, preferences):
    preferences.location, preferences.connection_string = "REMOTE", "shapekin://"
    with pytest.raises(addon.wire.errors.InputError, match="connection string"):
        addon.server.connect()
    assert not drawn(addon)[0]


def test_other_hosts_wait_for_online_access(addon, addon_home, client, preferences, monkeypatch):
    link = MagicMock(side_effect=AssertionError("No socket may be opened."))
    monkeypatch.setattr(addon.wire.channel, "Link", link)
    connection = addon.wire.connection.Connection.find(addon_home)
    preferences.location = "REMOTE"
    preferences.connection_string = replace(connection, host="gpu.invalid").to_text()
    assert not bpy.app.online_access
    with pytest.raises(addon.wire.errors.ServerError, match="Online access is off"):
        addon.server.connect()
    usable, calls = drawn(addon)
    assert not usable and "use_online_access" in calls


def test_set_up_is_offered_but_waits_for_online_access(addon, monkeypatch):
    monkeypatch.delenv("SHAPEKIN_PYTHON", raising=False)
    addon.server.session.disconnect()
    usable, calls = drawn(addon)
    assert not usable and "shapekin.set_up_server" in calls and "use_online_access" in calls
    assert not bpy.ops.shapekin.set_up_server.poll()
