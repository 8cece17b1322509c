import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from shapekin import Library
from shapekin.evaluation.matcher import Bench
from shapekin.files.companions import checkpoints_of
from shapekin.geometry.sampling import element_areas, sample_surface
from shapekin.library.matcher import train_matcher
from shapekin.library.store import Store
from shapekin.matcher.networks import impressions
from shapekin.matcher.networks.model import untrained
from shapekin.wire.errors import LibraryError
from shapekin.wire.shape import Shape
from shapekin_training.matcher.settings import PRESETS

SHORT = replace(PRESETS["quick"], points=48, surface_points=512, batch_size=8, steps=400)


def train(path, settings, resume=False, progress=id):
    cpu = torch.device("cpu")
    train_matcher(Store(path), settings, cpu, resume=resume, log_dir=None, progress=progress)


def tumbled(shape, seed):
    turn = Rotation.random(random_state=seed).as_matrix()
    return replace(shape, vertices=40 * shape.vertices @ turn.T + 900), turn


@pytest.fixture(scope="module")
def matcher_path(taught_library_path, tmp_path_factory):
    path = shutil.copy(taught_library_path, tmp_path_factory.mktemp("matcher"))
    train(Library(path).path, SHORT)
    return path


@pytest.fixture
def own(matcher_path, tmp_path):
    return Library(shutil.copy(matcher_path, tmp_path), "cpu")


@pytest.fixture(scope="module", params=["prototypes", "networks"])
def library(request, taught_library_path, matcher_path):
    return Library(matcher_path if request.param == "networks" else taught_library_path, "cpu")


def test_pose_retrieval_and_deformation_are_each_learned(own, chairs):
    shapes, networks = [shape for shape, _ in chairs], own.matcher().networks
    bench = Bench(shapes[:24], shapes[24:], id)
    before, after = (bench.score(m, [0])[0] for m in (untrained(networks.sizes, 0), networks))
    assert after["pose_degrees"] < min(20, before["pose_degrees"] / 2)
    assert after["retrieval"] < before["retrieval"]
    assert after["deformation"] < 0.9 * before["deformation"]
    assert after["top_1"] < before["top_1"] / 2


def test_tumbled_chairs_are_stood_up_at_their_own_size(library, chairs):
    upright = 0
    for seed, (shape, _) in enumerate(chairs[24:]):
        lying, turn = tumbled(shape, seed)
        transform = library.canonicalize(lying).transform
        rotation = transform[:3, :3]
        np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-9)
        assert np.linalg.det(rotation) > 0
        centre = sample_surface(lying, 2000).points.mean(axis=0)
        assert np.linalg.norm(rotation @ centre + transform[:3, 3]) < 2
        upright += np.allclose(rotation @ turn, np.eye(3), atol=0.01)
    assert upright >= 6


def test_a_chair_that_stands_is_not_turned(library, chairs):
    assert np.array_equal(library.canonicalize(chairs[0][0]).transform[:3, :3], np.eye(3))


def test_a_region_lies_in_the_same_part_of_every_chair(library, chairs):
    parts = tuple({name for _, labels in chairs for name in labels.names})
    areas = np.zeros((12, len(parts)))
    for seed, (shape, labels) in enumerate(chairs[24:30]):
        regions = library.regions(tumbled(shape, seed)[0])
        assert regions.labels.names == tuple(f"region_{n:02}" for n in range(1, 13))
        np.testing.assert_allclose(regions.weights.sum(axis=1), 1, atol=1e-5)
        own = element_areas(shape)
        np.add.at(areas, (regions.labels.indices, labels.renumbered(parts)), own / own.sum() / 6)
    assert areas.max(axis=1).sum() > areas.sum(axis=0).max() + 0.15


@pytest.mark.parametrize("count", [3, 500])
def test_clouds_get_answers_too(library, chairs, count):
    cloud = Shape(sample_surface(chairs[24][0], count).points)
    assert np.isfinite(library.canonicalize(cloud).transform).all()
    assert len(library.regions(cloud).labels.indices) == count


def test_tokens_are_kept_in_the_file_and_follow_the_assets(own, chairs, monkeypatch):
    added = chairs[24][0]
    points = sample_surface(added, 500).points
    first = own.matcher().proposals(points, 99)
    encoded, asset_of = [], impressions.asset_of
    monkeypatch.setattr(
        impressions, "asset_of", lambda m, shape: encoded.append(shape.source) or asset_of(m, shape)
    )
    own.add_asset(added)
    second = [each.source for each in Library(own.path).matcher().proposals(points, 99)]
    assert encoded == [added.source]
    second.remove(added.source)
    assert second == [each.source for each in first]


def test_a_library_without_networks_proposes_nothing(taught_library_path):
    assert Library(taught_library_path).matcher().proposals(np.eye(3), 5) == []


def test_ctrl_c_keeps_the_old_networks_and_the_run_resumes(own):
    def interrupt(progress):
        if progress.stage.startswith("Learning"):
            os.kill(os.getpid(), signal.SIGINT)

    settings, store = replace(SHORT, steps=8), Store(own.path)
    stamp = store.stamps().matcher
    with pytest.raises(KeyboardInterrupt):
        train(own.path, settings, progress=interrupt)
    assert store.stamps().matcher == stamp
    seen = []
    train(own.path, settings, resume=True, progress=seen.append)
    assert [each.done for each in seen if each.stage.startswith("Learning")] == [8]
    assert store.stamps().matcher != stamp
    assert not checkpoints_of(own.path).matcher.exists()


def test_weights_that_do_not_fit_their_sizes_are_called_damaged(own):
    store = Store(own.path)
    stored = store.matcher()
    stored.facts["architecture"]["vector_width"] = 10**9
    store.put_matcher(stored)
    with pytest.raises(LibraryError, match="damaged"):
        own.matcher()


def test_opening_a_library_imports_nothing_that_only_training_needs(matcher_path):
    code = (
        f"import sys, shapekin; shapekin.Library({str(matcher_path)!r}).matcher().networks; "
        "print({'sklearn', 'sympy', 'torch._dynamo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
