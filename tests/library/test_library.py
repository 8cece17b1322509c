import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from shapekin import Labels, Library, Shape
from shapekin.files import write_ply, write_seg
from shapekin.generators import generate
from shapekin.library.store import Store
from shapekin.wire.errors import InputError, LibraryError

TINY = {"steps": 20, "points": 128, "device": "cpu"}


@pytest.fixture
def path(taught_library_path, tmp_path):
    return shutil.copy(taught_library_path, tmp_path / "100% chairs #1?.shapekin")


@pytest.fixture
def shapes(chairs):
    return [shape for shape, _ in chairs[:6]]


def sources(path):
    return [example.source for example in Library(path).info().examples]


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def ctrl_c(progress):
    if progress.stage.startswith("Learning") and progress.done == 10:
        signal.raise_signal(signal.SIGINT)


def later_ctrl_c(progress):
    ctrl_c(replace(progress, done=progress.done - 5))


def test_members_and_examples_come_back_exactly(path, chairs):
    shape, labels = chairs[30]
    shape = replace(shape, vertices=shape.vertices + 1e7, source="стул\udcff'; --")
    library = Library(path)
    library.teach(shape, labels)
    stored, stored_labels = Store(path).example(shape.source)
    assert stored_labels.to_text() == labels.to_text()
    for first, second in [
        (stored, shape),
        (library.member_shape(chairs[3][0].source), chairs[3][0]),
    ]:
        for name in ("vertices", "triangles", "triangle_polygons", "source"):
            np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def test_teaching_replaces_by_source_and_forgetting_removes(path, chairs):
    library, before = Library(path), sources(path)
    shape, labels = chairs[30]
    library.teach(shape, labels)
    library.teach(shape, Labels(("whole", "unused"), np.zeros_like(labels.indices)))
    assert sources(path) == [*before, shape.source]
    assert library.info().examples[-1].parts == ("whole",)
    library.forget(shape.source)
    assert sources(path) == before
    with pytest.raises(LibraryError, match="has no example"):
        library.forget(shape.source)


def test_added_assets_replace_by_source_and_outlive_retraining(path, chairs, shapes):
    library, member = Library(path), shapes[0]
    for shape in (chairs[30][0], chairs[31][0], replace(chairs[29][0], source=member.source)):
        library.add_asset(shape)
    library.add_asset(replace(member, source=chairs[30][0].source))
    library.remove_asset(chairs[31][0].source)
    Library.train(shapes, path, orient=False, **TINY)
    assert library.info().assets == (chairs[30][0].source, member.source)
    np.testing.assert_array_equal(
        library.asset_shape(chairs[30][0].source).vertices, member.vertices
    )
    np.testing.assert_array_equal(
        library.asset_shape(member.source).vertices, chairs[29][0].vertices
    )
    with pytest.raises(LibraryError, match="has no asset"):
        library.remove_asset(shapes[1].source)
    with pytest.raises(InputError):
        library.add_asset(Shape(np.zeros((3, 3))))


def test_unnamed_shapes_do_not_replace_each_other(tmp_path, chairs):
    unnamed = [(replace(shape, source=Shape.source), labels) for shape, labels in chairs[:2]]
    library = Library.train([shape for shape, _ in unnamed], tmp_path / "a.shapekin", **TINY)
    for example in unnamed:
        library.teach(*example)
    assert len({member.source for member in library.members()}) == 2
    assert len(library.info().examples) == 2


def test_bad_labels_change_nothing(path, chairs):
    shape, labels = chairs[30]
    before = path.read_bytes()
    for indices, cause in [
        (labels.indices[1:], "needs"),
        (labels.indices * 0 - 1, "nothing labelled"),
    ]:
        with pytest.raises(InputError, match=cause):
            Library(path).teach(shape, Labels(labels.names, indices))
    assert path.read_bytes() == before


def test_examples_survive_retraining_and_each_other(path, chairs, shapes):
    before, observer = sources(path), Library(path)
    assert observer.info().members == 24

    def teach_meanwhile(progress):
        if progress.stage.startswith("Learning") and progress.done == 10:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda example: Library(path).teach(*example), chairs[29:]))

    Library.train(shapes, path, progress=teach_meanwhile, **TINY)
    assert set(sources(path)) == {*before, *(shape.source for shape, _ in chairs[29:])}
    assert observer.info().members == 6
    assert list(path.parent.iterdir()) == [path]


def test_a_labelled_prototype_labels_shapes_and_outlives_its_training(tmp_path, shapes):
    library = Library.train(shapes, tmp_path / "a.shapekin", prototypes=1, **TINY)
    library.teach_prototype(
        0, Labels(("low", "high"), 1 * (library.prototypes()[0].points[:, 2] > 0))
    )
    library = Library.train(shapes, library.path, seed=1, **TINY)
    answer = library.segment(shapes[0], "prototype")
    heights = answer.weights.T @ shapes[0].vertices[:, 2] / answer.weights.sum(axis=0)
    assert answer.labels.names == ("low", "high")
    assert heights[1] > heights[0] + 0.1


def test_ctrl_c_keeps_a_usable_library_and_resuming_finishes_it(tmp_path, shapes):
    path = tmp_path / "a.shapekin"
    with pytest.raises(KeyboardInterrupt):
        Library.train(shapes, path, progress=ctrl_c, **TINY)
    assert Library(path).reconstruct(shapes[0]).error < 0.1
    assert Library.train(shapes, path, resume=True, **TINY).training_curve()[-1].step == 20
    assert list(tmp_path.iterdir()) == [path]


def test_ctrl_c_in_a_resumed_run_replaces_the_unfinished_library(tmp_path, shapes):
    path, stamps = tmp_path / "a.shapekin", []
    for resume, progress in [(False, ctrl_c), (True, later_ctrl_c)]:
        with pytest.raises(KeyboardInterrupt):
            Library.train(shapes, path, progress=progress, resume=resume, **TINY | {"steps": 40})
        stamps.append(Store(path).stamps().training)
    assert stamps[0] != stamps[1]


def test_a_run_that_was_stopped_in_the_matcher_resumes_there(tmp_path, shapes):
    path, settings = tmp_path / "a.shapekin", TINY | {"orient": False, "matcher_steps": 12}

    def stop_the_matcher(progress):
        if progress.stage.startswith("Learning") and path.exists():
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        Library.train(shapes, path, progress=stop_the_matcher, **settings)
    before = Store(path).stamps()
    assert Library.train(shapes, path, resume=True, **settings).info().matcher
    assert Store(path).stamps().training == before.training
    assert list(tmp_path.iterdir()) == [path]


def test_ctrl_c_never_costs_a_finished_library(path, shapes):
    before = path.read_bytes()
    for resume, progress in [(False, ctrl_c), (True, later_ctrl_c)]:
        with pytest.raises(KeyboardInterrupt):
            Library.train(shapes, path, progress=progress, resume=resume, **TINY)
        assert path.read_bytes() == before


def test_one_shape_is_enough_to_train(tmp_path, shapes):
    library = Library.train(shapes[:1], tmp_path / "a.shapekin", **TINY)
    assert library.suggest(5) == [shapes[0].source]
    assert library.reconstruct(shapes[1]).error < 0.1


def test_supervision_binds_prototypes_to_folders_or_to_parts(tmp_path):
    for kind in ("mug", "table"):
        for seed in range(4):
            shape, labels = generate(kind, seed)
            write_ply(tmp_path / kind / f"{seed}.ply", shape)
            write_seg(tmp_path / kind / f"{seed}.seg", labels)
    path = tmp_path / "a.shapekin"
    library = Library.train([tmp_path], path, supervision="classes", prototypes=2, **TINY)
    assert [member.prototype for member in library.members()] == [0] * 4 + [1] * 4
    assert not library.info().parts
    library = Library.train([tmp_path / "table"], path, supervision="parts", **TINY)
    assert set(library.segment(shape, "prototype").labels.to_text()) == {"top", "legs"}


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("PRAGMA user_version = 2", "has format 2.*Update Shapekin"),
        ("PRAGMA application_id = 1", "not a Shapekin library"),
        ("CREATE TRIGGER t AFTER INSERT ON stamps BEGIN DELETE FROM examples; END", "damaged"),
        ("UPDATE models SET arrays = zeroblob(length(arrays))", "damaged.*checksum"),
        ("UPDATE models SET facts = replace(facts, 'affine', 'linear')", "damaged.*checksum"),
        ("DELETE FROM stamps", "damaged.*no stamp"),
        ("DELETE FROM members WHERE position = 0", "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_with_the_reason(path, shapes, statement, cause):
    run_sql(path, statement)
    with pytest.raises(LibraryError, match=cause):
        Library(path).reconstruct(shapes[0])


def test_a_spoiled_name_is_damage(path, chairs):
    source = chairs[3][0].source
    path.write_bytes(path.read_bytes().replace(source.encode(), source.upper().encode(), 1))
    library = Library(path)
    with pytest.raises(LibraryError, match="damaged"):
        for member in library.members():
            library.member_shape(member.source)


def test_a_cut_off_file_is_refused(path):
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(LibraryError, match="damaged"):
        Library(path).info()


def test_training_never_overwrites_another_kind_of_file(tmp_path, shapes):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(LibraryError, match="not a Shapekin library"):
        Library.train(shapes, tmp_path / "notes", **TINY)
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.gpu
def test_a_library_from_a_card_answers_the_same_on_the_processor(tmp_path, shapes):
    library = Library.train(shapes, tmp_path / "a.shapekin", steps=60)
    assert library.device.type == "cuda"
    errors = [each.reconstruct(shapes[0]).error for each in (library, Library(library.path, "cpu"))]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)
