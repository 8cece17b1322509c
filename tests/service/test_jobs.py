import numpy as np
import psutil
import pytest

from shapekin.wire import messages as m
from shapekin.wire.errors import InputError, LibraryError, ServerError
from shapekin.wire.limits import MAX_JOBS
from shapekin.wire.shape import Shape
from tests.servers import Server
from tests.waiting import wait_until


def start_endless_job(client, library, chairs):
    job = client.submit(m.OpenJob(library, settings={"steps": 10**8, "epochs": 10**8})).result().id
    client.submit(m.AddShapes(job, tuple(shape for shape, _ in chairs[:4]))).result()
    client.submit(m.StartJob(job)).result()
    wait_until(lambda: status_of(client, job).state == "running")
    return job


def status_of(client, job):
    return client.submit(m.GetJob(job)).result()


def trainer_of(server):
    def trainers():
        children = psutil.Process(server.process.pid).children(recursive=True)
        return [child for child in children if "--multiprocessing-fork" in child.cmdline()]

    return wait_until(trainers)[0]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_retraining_names_bad_shapes_and_keeps_examples_taught_meanwhile(
    server, client, library, chairs
):
    flat = Shape(np.zeros((3, 3)), np.array([[0, 1, 2]]), source="collapsed")
    stages = []

    def teach_meanwhile(progress):
        if not stages:
            client.teach(library, *chairs[-1])
        stages.append(progress.stage)

    shapes = [flat, *(shape for shape, _ in chairs[:6])]
    job = client.train(library, shapes, progress=teach_meanwhile, steps=10, prototypes=2)
    assert len(job.skipped) == 1 and "collapsed" in job.skipped[0]
    assert len(set(stages)) > 1
    info = client.info(library)
    assert (info.members, info.prototypes, len(info.examples)) == (6, 2, 7)
    wait_until(lambda: not (server.home / "scratch" / job.id).exists())


def test_cancel_ends_the_trainer_and_leaves_the_library(server, client, library, chairs):
    before = client.info(library)
    job = start_endless_job(client, library, chairs)
    trainer = trainer_of(server)
    assert [status.id for status in client.status().jobs] == [job]
    with pytest.raises(LibraryError, match="being trained"):
        client.delete(library)
    assert client.submit(m.CancelJob(job)).result().state == "cancelled"
    wait_until(lambda: has_ended(trainer))
    assert client.info(library) == before


def test_teaching_during_a_first_training_keeps_the_example(client, chairs):
    job = start_endless_job(client, "Newborn", chairs)
    with pytest.raises(LibraryError, match="being trained"):
        client.submit(m.OpenImport("Newborn", 10)).result()
    client.teach("Newborn", *chairs[0])
    client.submit(m.CancelJob(job)).result()
    assert len(client.info("Newborn").examples) == 1
    client.delete("Newborn")


def test_a_trainer_that_crashes_fails_its_job_and_nothing_else(server, client, chairs):
    job = start_endless_job(client, "Crashing", chairs)
    trainer_of(server).kill()
    wait_until(lambda: status_of(client, job).finished)
    assert "stopped unexpectedly" in status_of(client, job).error
    assert "Crashing" not in [entry.name for entry in client.libraries()]


def test_the_trainer_dies_with_the_server(tmp_path, chairs):
    with Server(tmp_path) as server, server.client() as client:
        start_endless_job(client, "Orphan", chairs)
        trainer = trainer_of(server)
        server.process.kill()
        wait_until(lambda: has_ended(trainer))


@pytest.mark.parametrize(
    "settings",
    [
        {"log_dir": "logs"},
        {"file": "x"},
        {"supervision": "parts"},
        {"prototypes": -1},
        {"matcher_steps": "many"},
    ],
)
def test_bad_settings_and_paths_are_refused_before_any_upload(client, settings):
    with pytest.raises(InputError, match="setting"):
        client.submit(m.OpenJob("Refused", settings=settings)).result()


def test_a_failed_upload_cancels_its_job(client, chairs):
    def shapes():
        yield chairs[0][0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.train("Interrupted", shapes())
    with pytest.raises(InputError, match="no shapes"):
        client.train("Empty", [])
    assert not client.status().jobs


def test_waiting_jobs_are_limited(client):
    jobs = [client.submit(m.OpenJob("Many")).result() for _ in range(MAX_JOBS)]
    with pytest.raises(ServerError, match=f"{MAX_JOBS} jobs"):
        client.submit(m.OpenJob("Many")).result()
    for job in jobs:
        client.submit(m.CancelJob(job.id)).result()
