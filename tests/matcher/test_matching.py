import numpy as np
import pytest

from shapekin import Library
from shapekin.evaluation.matching import boxed, errors_to, make_scan, scored_points
from shapekin.evaluation.matching_table import spoilt_area
from shapekin.generators import generate
from shapekin.library import matching
from shapekin.library.store import Store
from shapekin.matcher.catalogue import Catalogue
from shapekin.matcher.proposals import Proposal
from shapekin.matcher.sketches import sketch_of, stacked
from shapekin.wire.errors import InputError, LibraryError
from shapekin.wire.matches import MatchOptions
from shapekin.wire.shape import Shape

ASSETS = [generate(kind, seed)[0] for kind in ("chair", "table") for seed in range(10)]
CHAIR, TABLE = boxed(ASSETS[3]), boxed(ASSETS[12])
SAME = 2e-3  # a Chamfer distance that only the same shape in the same place reaches
Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def library_of(path, shapes):
    library = Library.create(path / "assets.shapekin", device="cpu")
    for shape in shapes:
        library.add_asset(shape)
    return library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return library_of(tmp_path_factory.mktemp("matching"), ASSETS)


def moved(shape, vertices):
    return Shape(vertices, shape.triangles, source=shape.source)


def error(match, trial, target):
    fitted = moved(match.asset, trial.frame.inward(match.fitted.vertices))
    return errors_to(scored_points(target, 1), scored_points(fitted)[None])[0]


@pytest.mark.parametrize("target", [CHAIR, TABLE], ids=["chair", "table"])
@pytest.mark.parametrize(("cut", "view"), [(0, False), (0.25, False), (0.5, False), (0, True)])
def test_an_asset_is_found_and_completed_in_any_pose(library, target, cut, view):
    # By the median, since a cut may take all that shows a chair's heading or a table's length.
    trials = [make_scan(target, cut, seed, view=view) for seed in range(5)]
    answers = [library.match(trial.scan) for trial in trials]
    errors = [error(each.best, trial, target) for each, trial in zip(answers, trials, strict=True)]
    assert np.median(errors) < 2 * SAME
    assert sum(e.best.asset.source == target.source and not e.poor_fit for e in answers) >= 4
    assert not any(each.removed for each in answers)


def test_a_new_shape_is_fitted_more_closely_the_more_the_asset_may_deform(library):
    target = boxed(generate("chair", 40)[0])
    trial = make_scan(target, 0, seed=1)
    rigid, stiff, usual = (
        library.match(trial.scan, MatchOptions(flexibility=each)).best for each in (0, 0.2, 1)
    )
    assert error(usual, trial, target) < error(stiff, trial, target) < error(rigid, trial, target)
    assert error(usual, trial, target) < 0.5 * error(rigid, trial, target)
    assert np.array_equal(rigid.deformed(rigid.asset.vertices), rigid.asset.vertices)
    assert spoilt_area(usual.asset, usual.fitted) < 0.005


def test_candidates_are_different_assets_with_their_own_faces_and_never_mirrored(library):
    found = library.match(make_scan(CHAIR, 0.25, seed=2).scan, MatchOptions(count=8))
    assert len({match.asset.source for match in found.candidates}) == 8
    scores = [match.score for match in found.candidates]
    assert scores == sorted(scores, reverse=True)
    for match in found.candidates:
        original = next(asset for asset in ASSETS if asset.source == match.asset.source)
        assert np.array_equal(match.fitted.triangles, original.triangles)
        assert np.array_equal(match.fitted.triangle_polygons, original.triangle_polygons)
        linear = match.transform[:3, :3] / np.cbrt(np.linalg.det(match.transform[:3, :3]))
        assert np.linalg.det(match.transform) > 0
        assert linear @ linear.T == pytest.approx(np.eye(3), abs=1e-5)


@pytest.mark.parametrize("target", [CHAIR, TABLE], ids=["chair", "table"])
def test_the_floor_and_the_wall_are_left_out_and_the_asset_stands(library, target):
    trial = make_scan(target, 0.25, seed=5, room=True)
    found = library.match(trial.scan)
    assert found.removed == pytest.approx(0.5, abs=0.06)
    assert found.best.on_floor
    feet = trial.frame.inward(found.best.fitted.vertices)[:, 2].min()
    assert feet == pytest.approx(target.vertices[:, 2].min(), abs=0.005)
    assert error(found.best, trial, target) < 2 * SAME
    assert library.match(trial.scan, MatchOptions(remove_room=False)).removed == 0


def test_an_upright_asset_stays_upright_even_if_the_scan_is_not(library):
    lying = moved(CHAIR, CHAIR.vertices @ Y_UP)
    up = library.match(lying, MatchOptions(up=(0, 0, 2))).best.transform[:3, 2]
    assert up / np.linalg.norm(up) == pytest.approx([0, 0, 1], abs=1e-5)
    assert library.match(lying, MatchOptions(up=(0, 1, 0))).best.asset.source == CHAIR.source


def test_the_way_up_is_found_in_a_collection_that_was_modelled_with_y_up():
    for turn, up in ((np.eye(3), 2), (Y_UP, 1)):
        sketches = stacked(sketch_of(moved(each, each.vertices @ turn)) for each in ASSETS[::2])
        ups = Catalogue(range(len(sketches.points)), sketches).ups
        assert (np.einsum("ai,ai->a", ups, sketches.rotation[:, :, up]) > 0.99).all()


def test_the_answer_follows_a_scan_that_is_tiny_and_far_away(library):
    trial = make_scan(TABLE, 0, seed=3)
    near = library.match(trial.scan).best
    far = library.match(Shape(1e-3 * trial.scan.vertices + 5e6)).best
    assert far.distance == pytest.approx(1e-3 * near.distance, rel=0.2)
    back = moved(far.asset, trial.frame.inward(1e3 * (far.fitted.vertices - 5e6)))
    assert errors_to(scored_points(TABLE, 1), scored_points(back)[None])[0] < SAME


def test_stray_points_do_not_matter(library):
    trial = make_scan(CHAIR, 0.25, seed=6)
    strays = np.random.default_rng(0).normal(size=(40, 3)) * np.repeat([2, 1e6], [38, 2])[:, None]
    scan = Shape(np.concatenate([trial.scan.vertices, trial.frame.outward(strays)]))
    assert error(library.match(scan).best, trial, CHAIR) < 2 * SAME


@pytest.mark.parametrize(
    "scan",
    [Shape(np.random.default_rng(0).normal(size=(3000, 3))), generate("airplane", 0)[0]],
    ids=["fog", "airplane"],
)
def test_a_scan_unlike_every_asset_is_flagged(library, scan):
    assert library.match(scan).poor_fit


@pytest.mark.parametrize("sides", [(1, 1, 0), (1, 0, 0)], ids=["sheet", "line"])
def test_a_flat_scan_gets_a_finite_answer(library, sides):
    found = library.match(Shape(np.random.default_rng(0).random((200, 3)) * sides))
    assert np.isfinite(found.best.fitted.vertices).all()
    assert 0 <= found.best.score <= 1


def test_too_few_points_are_refused(library):
    with pytest.raises(InputError, match="3 distinct points"):
        library.match(Shape(np.tile(np.eye(3), (100, 1))))


@pytest.mark.parametrize(
    "options", [{"count": 0}, {"flexibility": np.nan}, {"up": (0, 0, 0)}, {"up": (0, 1)}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        MatchOptions(**options)


def test_assets_are_added_without_training_and_sketched_only_once(tmp_path, monkeypatch):
    library = library_of(tmp_path, [])
    with pytest.raises(LibraryError, match="no assets"):
        library.match(CHAIR)
    library.add_asset(TABLE)
    assert [match.asset.source for match in library.match(CHAIR).candidates] == [TABLE.source]
    library.add_asset(CHAIR)
    library.add_asset(Shape(scored_points(CHAIR).numpy(), source="cloud"))
    library.prepare_matching()
    monkeypatch.delattr(matching, "sketch_of")
    found = Library(library.path).match(CHAIR)
    assert [match.asset.source for match in found.candidates] == [CHAIR.source, TABLE.source]


def test_a_proposal_is_a_start_that_the_search_would_not_have_had(library, monkeypatch):
    trial, engine = make_scan(CHAIR, 0, seed=7), matching.Matching(Store(library.path))
    proposed = []

    def ask(points, count):
        proposed.append(Proposal(CHAIR.source, library.match(Shape(points)).best.placed))
        return []

    engine.match(trial.scan, MatchOptions(), ask)
    # Left to itself, the search now never gets beyond one table.
    monkeypatch.setattr(Catalogue, "delegates", property(lambda _: np.array([len(ASSETS) - 1])))
    monkeypatch.setattr("shapekin.matcher.search._HEIRS", 1)
    assert engine.match(trial.scan, MatchOptions()).best.asset.source != CHAIR.source
    unknown = Proposal("removed since", proposed[0].move)
    found = engine.match(trial.scan, MatchOptions(), lambda *_: [unknown, *proposed])
    assert error(found.best, trial, CHAIR) < SAME
