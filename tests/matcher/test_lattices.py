import numpy as np
import pytest

from shapekin.generators import generate
from shapekin.geometry.lattices import CONTROL_PLACES, softest_modes
from shapekin.matcher.answers import lattice_of
from shapekin.matcher.folds import safe_strength
from shapekin.matcher.sketches import sketch_of
from shapekin.wire.lattice import Lattice

FREE = (False, False, False)


def test_a_lattice_repeats_an_affine_map_inside_and_outside_its_box():
    random = np.random.default_rng(0)
    matrix, points = random.normal(size=(3, 3)), random.uniform(-1.5, 1.5, (500, 3))
    controls = np.stack(np.meshgrid(*[CONTROL_PLACES] * 3, indexing="ij"), axis=-1)
    lattice = Lattice(np.eye(3, 4), controls @ matrix)
    assert lattice.displacements(points) == pytest.approx(points @ matrix, abs=1e-4)


def test_the_fit_and_the_lattice_that_it_returns_agree():
    random = np.random.default_rng(1)
    modes, points = softest_modes(40, FREE), random.uniform(-1, 1, (300, 3))
    coefficients = random.normal(size=(3, 40)) * modes.softness
    fitted = np.einsum("afp,af->pa", modes.values(points), coefficients)
    lattice = Lattice(np.eye(3, 4), modes.offsets(coefficients))
    assert lattice.displacements(points) == pytest.approx(fitted, abs=2e-3)


def test_the_softest_modes_keep_a_mirror_symmetry():
    modes = softest_modes(8, (True, False, False))
    points = np.random.default_rng(2).uniform(-1, 1, (100, 3))
    flip = np.array([-1, 1, 1])
    mirrored = flip[:, None, None] * modes.values(points * flip)
    assert mirrored == pytest.approx(modes.values(points), abs=0.02)


def test_a_bend_that_would_fold_the_asset_is_eased_and_a_mild_one_is_not():
    chair = generate("chair", 0)[0]
    sketch = sketch_of(chair)
    bend = np.random.default_rng(3).normal(size=(3, 16))
    mild, wild = (lattice_of(sketch, np.ones(3), size * bend) for size in (0.003, 0.3))
    assert safe_strength(mild, chair, sketch) == 1
    assert safe_strength(wild, chair, sketch) < 0.5
