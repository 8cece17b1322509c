"""The job machinery. Background Blender never runs `modal`, so these tests send its events."""

from types import SimpleNamespace
from unittest.mock import Mock

import bpy
import pytest

TIMER, KEY = SimpleNamespace(type="TIMER"), SimpleNamespace(type="Z")


@pytest.fixture
def started(addon):
    """`started(steps)` begins a command as a click does, and returns it."""

    def start(steps):
        command = type("Command", (addon.job_operator.JobOperator,), {"steps": steps})()
        command.bl_label, command.report = "Command", Mock()
        command.bl_rna = SimpleNamespace(identifier="SHAPEKIN_OT_command")
        command.context = Mock()
        assert command.start(command.context) == {"RUNNING_MODAL"}
        command.send = lambda event: command.modal(command.context, event)
        return command

    yield start
    assert not addon.job_operator.running


def test_input_passes_while_waiting_and_is_held_while_writing(addon, started):
    def steps(self, job):
        yield addon.jobs.WAITING
        yield from self.begin_writing(job)
        yield addon.jobs.WAITING
        return "Done."

    command = started(steps)
    assert command.send(KEY) == {"PASS_THROUGH"}
    command.send(TIMER)
    assert command.send(KEY) == {"RUNNING_MODAL"}
    bpy.ops.shapekin.cancel(index=0)
    assert command.send(TIMER) == {"FINISHED"}
    command.report.assert_called_once_with({"INFO"}, "Done.")
    command.context.window_manager.event_timer_remove.assert_called_once()


def test_cancel_withdraws_the_request_of_that_command_only(addon, started, monkeypatch):
    pendings = [Mock(poll=lambda: False), Mock(poll=lambda: False)]
    monkeypatch.setattr(addon.server, "connect", lambda: Mock(submit=pendings.__getitem__))
    first, second = (started(lambda self, job, i=i: job.ask(i)) for i in range(2))
    bpy.ops.shapekin.cancel(index=1)
    assert (first.send(TIMER), second.send(TIMER)) == ({"PASS_THROUGH"}, {"CANCELLED"})
    assert [pending.cancel.called for pending in pendings] == [False, True]
    first.cancel(first.context)


def test_an_error_ends_the_command_and_stays_in_the_panel(addon, started):
    def steps(self, job):
        yield addon.jobs.WAITING
        raise addon.wire.errors.ServerError("The server is gone.")

    assert started(steps).send(TIMER) == {"CANCELLED"}
    outcome = addon.job_operator.outcome
    assert outcome.failed and outcome.summary == "The server is gone."


def test_each_keeps_the_order_bounds_the_work_in_flight_and_notes_bad_items(addon):
    jobs, under_way, most = addon.jobs, set(), []

    def work(item):
        under_way.add(item)
        most.append(len(under_way))
        for _ in range(9 - item):
            yield jobs.WAITING
        under_way.remove(item)
        if item == 3:
            raise addon.wire.errors.InputError("Three is bad.")
        return item

    job = jobs.Job("", Mock())
    assert jobs.finish(job.each("Doing", range(9), work)) == [0, 1, 2, 4, 5, 6, 7, 8]
    assert job.problems == ["Three is bad."] and max(most) == jobs.IN_FLIGHT
