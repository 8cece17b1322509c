"""Laws that hold for any weights, so they are checked on random ones."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from shapekin.generators import generate
from shapekin.matcher.networks import impressions
from shapekin.matcher.networks.heads import retrieval_scores
from shapekin.matcher.networks.model import untrained
from shapekin.matcher.networks.poses import rotation_from
from shapekin.matcher.networks.vectors import PositionLayer
from shapekin_training.matcher.settings import PRESETS
from shapekin_training.matcher.views import training_cloud

TURNS = torch.from_numpy(Rotation.random(3, 0).as_matrix())
SHIFTS = torch.tensor([[0.1, 0, 0], [-40, 7, 2], [0, 3, 900]]).double()
SCALES = torch.tensor([1, 0.002, 350]).double()


def close(first, second):
    torch.testing.assert_close(first, second, atol=1e-5, rtol=1e-5)


@pytest.fixture(scope="module")
def clouds():
    shapes = [generate(kind, 0)[0] for kind in ("chair", "table", "mug")]
    return torch.from_numpy(np.stack([training_cloud(shape, 64) for shape in shapes])).double()


@pytest.fixture(scope="module", params=["thorough", "paper"])
def branch(request):
    return untrained(PRESETS[request.param].architecture(), 0).partial.double()


@pytest.mark.parametrize("training", [False, True])
@torch.no_grad()
def test_the_pose_follows_the_cloud_and_all_else_stays(branch, clouds, training):
    branch.train(training)
    first = branch(clouds)
    second = branch(SCALES[:, None, None] * clouds @ TURNS.mT + SHIFTS[:, None])
    before, after = first.encoding.pose, second.encoding.pose
    close(after.rotation, before.rotation @ TURNS.mT)
    close(after.scale / SCALES, before.scale)
    close(((after.centre - SHIFTS)[:, None] @ TURNS)[:, 0] / SCALES[:, None], before.centre)
    for name in ("points", "features", "code"):
        close(getattr(second.encoding, name), getattr(first.encoding, name))
    close(second.regions, first.regions)
    close(branch.tokens(*second), branch.tokens(*first))
    assert first.encoding.code.std(0).mean() > 1e-3  # a constant would be invariant too


@torch.no_grad()
def test_the_order_of_the_points_does_not_matter(branch, clouds):
    order = torch.from_numpy(np.random.default_rng(0).permutation(64))
    first, second = branch.eval()(clouds), branch(clouds[:, order])
    close(second.encoding.pose, first.encoding.pose)
    close(second.regions.memberships, first.regions.memberships[:, order])


@torch.no_grad()
def test_no_cloud_is_mirrored_however_degenerate(branch, clouds):
    flat, line = clouds * torch.tensor([1, 1, 0]), clouds * torch.tensor([1, 0, 0])
    rotations = branch.eval()(torch.cat([clouds, -clouds, flat, line])).encoding.pose.rotation
    close(rotations.det(), torch.ones(12).double())
    close(rotations @ rotations.mT, torch.eye(3).double().expand(12, 3, 3))


def test_the_translation_layer_is_equivariant_by_itself():
    torch.manual_seed(0)
    layer, positions = PositionLayer(3, 5).double(), torch.randn(3, 2, 20, 3).double()

    def moved(values):
        return torch.einsum("yx,x...->y...", TURNS[0], values) + SHIFTS[1, :, None, None, None]

    close(layer(moved(positions)), moved(layer(positions)))


def test_the_rotation_has_the_true_gradient_and_a_finite_one_for_symmetric_shapes():
    no_lines = torch.zeros(3, 3, 3, 3).double()
    arrows = (TURNS + 0.1 * TURNS.flip(0)).requires_grad_()
    assert torch.autograd.gradcheck(lambda each: rotation_from(each, no_lines), arrows)

    vanishing = torch.diag_embed(torch.tensor([[1.0, 1, 1], [0, 0, 1], [0, 0, 0]]).double())
    (rotation_from(vanishing.requires_grad_(), no_lines) * TURNS).sum().backward()
    assert vanishing.grad.abs().max() < 10


def test_the_answer_is_in_the_scans_own_frame(chairs):
    model = untrained(replace(PRESETS["thorough"], points=512).architecture(), 0).eval()
    shapes = [shape for shape, _ in chairs[:4]]
    assets = impressions.joined([impressions.asset_of(model, shape) for shape in shapes[:3]])
    points, turn = training_cloud(shapes[3], 700).astype(float), TURNS[0].numpy()
    first, second = (
        impressions.propose(model, assets, "012", scan, 1)[0]
        for scan in (points, 30 * points @ turn.T + 1e6)
    )
    vertices = shapes[int(first.source)].vertices
    back = (second.move(vertices) - 1e6) @ turn / 30
    assert first.source == second.source
    np.testing.assert_allclose(back, first.move(vertices), atol=0.02)


def test_retrieval_weighs_what_the_scan_shows_and_never_rewards_a_missing_region():
    gaps = torch.tensor([[[0.2, 0.2, 9.0], [0.1, 0.6, 0.0], [0.0, 0.2, 0.0]]])
    asset_shares = torch.tensor([[0.4, 0.3, 0.3], [0.4, 0.3, 0.3], [0.0, 0.5, 0.5]])
    scores = retrieval_scores(gaps, torch.tensor([[0.75, 0.25, 0.0]]), asset_shares)
    close(scores, torch.tensor([[0.2, 0.225, 0.8]]))
