"""Libraries over the socket answer as they do in Python, and are managed by name."""

import shutil

import numpy as np
import pytest

from shapekin import Library
from shapekin.generators import generate
from shapekin.geometry.sampling import sample_surface
from shapekin.wire import messages as m
from shapekin.wire import transfers
from shapekin.wire.errors import InputError, LibraryError
from shapekin.wire.limits import MAX_LIBRARY_BYTES, TRANSFER_CHUNK_BYTES
from shapekin.wire.matches import MatchOptions
from shapekin.wire.shape import Labels, Shape
from tests.waiting import wait_until


def names(client):
    return [entry.name for entry in client.libraries()]


def test_answers_equal_those_of_the_library_itself(client, library, taught_library_path, chairs):
    direct, shape = Library(taught_library_path), chairs[-1][0]
    remote, local = client.segment(library, shape), direct.segment(shape)
    assert np.mean(np.equal(remote.labels.to_text(), local.labels.to_text())) > 0.99
    assert remote.weights.shape == local.weights.shape
    fitted = client.reconstruct(library, shape, refine=False)
    np.testing.assert_allclose(fitted.points, direct.reconstruct(shape, False).points, atol=1e-3)
    assert client.sliders(library, shape).displacements.shape[1:] == shape.vertices.shape
    assert client.info(library).examples == direct.info().examples
    assert client.suggest(library, 3) == direct.suggest(3)
    member = client.members(library)[0]
    assert member.source == direct.members()[0].source
    assert np.array_equal(
        client.member_shape(library, member.source).triangles,
        direct.member_shape(member.source).triangles,
    )


def test_a_scan_is_matched_to_an_added_asset(client, chairs):
    for shape, _ in chairs[:3]:
        client.add_asset("Stock", shape)
    asset = chairs[1][0]
    scan = Shape(sample_surface(asset, 2000).points * 2 + 7)
    best = client.match("Stock", scan, MatchOptions(count=1, up=(0, 0, 1))).best
    assert best.asset.source == asset.source
    np.testing.assert_allclose(best.fitted.vertices, asset.vertices * 2 + 7, atol=0.2)
    assert client.member_shape("Stock", asset.source).element_count == asset.element_count
    client.remove_asset("Stock", asset.source)
    with pytest.raises(InputError, match="no added asset"):
        client.remove_asset("Stock", asset.source)
    client.delete("Stock")


def test_poses_and_regions_equal_those_of_the_library(client, library, taught_library_path, chairs):
    direct, shape = Library(taught_library_path), chairs[-1][0]
    remote, local = client.canonicalize(library, shape), direct.canonicalize(shape)
    np.testing.assert_allclose(remote.transform, local.transform, atol=1e-2)
    remote, local = client.regions(library, shape), direct.regions(shape)
    assert np.mean(remote.labels.indices == local.labels.indices) > 0.95


def test_a_prototype_can_be_taught_and_forgotten(client, library):
    points = client.prototypes(library)[0].points
    client.teach_prototype(library, 0, Labels(("low", "high"), (points[:, 2] > 0).astype(int)))
    taught = client.info(library).examples[-1]
    assert taught.parts == ("low", "high")
    client.forget(library, taught.source)
    assert "high" not in client.info(library).parts
    with pytest.raises(InputError, match="no example"):
        client.forget(library, taught.source)


def test_with_no_library_named_the_best_fit_is_used(client, library, chairs):
    for seed in range(2):
        client.teach("Some mugs", *generate("mug", seed))
    assert client.segment_any(generate("mug", 1)[0]).library == "Some mugs"
    assert "seat" in client.segment_any(chairs[-1][0]).segmentation.labels.names
    client.delete("Some mugs")


def test_clients_that_teach_a_new_library_at_once_all_keep_their_examples(server, client, chairs):
    with server.client() as other:
        senders = [client, other] * 2
        lessons = [
            sender.submit(m.Teach("Shared", *chair))
            for sender, chair in zip(senders, chairs, strict=False)
        ]
        wait_until(lambda: sum(lesson.poll() for lesson in lessons) == len(lessons))
    assert len(client.info("Shared").examples) == 4
    client.delete("Shared")


def test_a_failed_first_lesson_leaves_no_library(client, chairs):
    with pytest.raises(InputError, match="labels"):
        client.teach("Never", chairs[0][0], Labels(("seat",), np.zeros(1, int)))
    assert "Never" not in names(client)


def test_names_stay_text_and_inside_the_folder(server, client, library):
    shutil.copy(server.home / "libraries" / f"{library}.shapekin", server.home / "outside.shapekin")
    for path in ("../outside", str(server.home / "outside"), "*"):
        for call in (client.info, client.delete):
            with pytest.raises(LibraryError, match="no library named"):
                call(path)
    odd = '../Stühle: "100%" \\ 椅子'
    client.rename(library, odd)
    assert odd in names(client) and library not in names(client)
    assert client.info(odd.upper()).name == odd
    client.delete(odd)
    assert odd not in names(client)
    assert (server.home / "outside.shapekin").exists()


def test_a_name_in_use_is_never_overwritten(server, client, library, taught_library_path):
    server.add_library("Other", taught_library_path)
    with pytest.raises(LibraryError, match="already"):
        client.rename(library, "OTHER")
    with pytest.raises(LibraryError, match="already"):
        client.import_library("other", taught_library_path)
    client.rename("Other", "OTHER")
    assert "OTHER" in names(client)
    client.delete("other")


def test_a_library_travels_out_and_back_in_chunks(client, library, tmp_path):
    cloud = Shape(np.random.default_rng(0).random((400_000, 3)), source="cloud")
    large = Library.create(tmp_path / "large.shapekin")
    large.teach(cloud, Labels(("all",), np.zeros(400_000, int)))
    assert large.path.stat().st_size > TRANSFER_CHUNK_BYTES
    client.import_library("Large", large.path)
    client.export_library("Large", tmp_path / "back.shapekin")
    assert Library(tmp_path / "back.shapekin").info().examples == large.info().examples
    client.delete("Large")


def test_a_failed_or_cancelled_export_keeps_the_old_file(client, library, tmp_path):
    target = tmp_path / "old.shapekin"
    target.write_text("old")
    with pytest.raises(LibraryError):
        client.export_library("Missing", target)
    client.submit(transfers.download_library(library, target)).cancel()
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "old"


def test_a_foreign_or_huge_file_is_not_imported(client, tmp_path):
    (tmp_path / "notes.txt").write_text("not a library " * 100)
    with pytest.raises(LibraryError, match="'Notes' is not a Shapekin library"):
        client.import_library("Notes", tmp_path / "notes.txt")
    with pytest.raises(InputError, match="at most"):
        client.submit(m.OpenImport("Notes", MAX_LIBRARY_BYTES + 1)).result()
    assert "Notes" not in names(client)


def test_a_damaged_library_is_listed_with_its_reason(server, client, library, chairs):
    (server.home / "libraries" / "Broken.shapekin").write_bytes(b"broken " * 100)
    entries = {entry.name: entry for entry in client.libraries()}
    assert entries["Broken"].info is None and "not a Shapekin library" in entries["Broken"].problem
    assert entries[library].info.members == 24
    assert client.segment_any(chairs[0][0]).library != "Broken"
    client.delete("Broken")
