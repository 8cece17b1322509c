import numpy as np
import pytest

from shapekin.evaluation.matching import SCAN_POINTS, boxed, make_scan
from shapekin.evaluation.matching_table import Contest, Contestants, Scans, spoilt_area
from shapekin.generators import generate
from shapekin.matcher.networks.model import untrained
from shapekin.wire.shape import Shape
from shapekin_training.matcher.settings import PRESETS

CHAIRS = [generate("chair", seed)[0] for seed in range(10)]


def test_a_scan_has_the_share_that_was_asked_for_and_as_much_room_again():
    target = boxed(CHAIRS[0])
    plain, roomy = (make_scan(target, 0.25, 0, room) for room in (False, True))
    assert 2 * len(plain.scan.vertices) == len(roomy.scan.vertices) == 1.5 * SCAN_POINTS
    assert np.abs(plain.frame.inward(plain.scan.vertices)).max() == pytest.approx(1, abs=0.05)


def test_a_fold_counts_as_spoilt_and_a_stretch_does_not():
    chair = boxed(CHAIRS[0])
    folded = chair.vertices.copy()
    folded[:, 2] = np.minimum(folded[:, 2], 0.8 - folded[:, 2])
    assert spoilt_area(chair, Shape(chair.vertices * [3, 1, 0.5], chair.triangles)) == 0
    assert spoilt_area(chair, Shape(folded, chair.triangles)) > 0.05


def test_the_default_beats_the_yardstick_plain_icp_and_untrained_networks():
    contest = Contest(CHAIRS[:8], CHAIRS[8:])
    contestants = Contestants(CHAIRS[:8], untrained(PRESETS["quick"].architecture(), 0).eval())
    rows = {
        method: contest.score(contestants, method, Scans(0), 2, lambda _: None)
        for method in ("default", "icp", "networks")
    }
    assert rows["default"]["best of 2"] <= rows["default"]["ratio"] < 0.5
    assert 2 * rows["default"]["ratio"] < min(rows["icp"]["ratio"], rows["networks"]["ratio"])
