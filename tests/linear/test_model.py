from typing import get_args

import pytest
import torch

from shapekin.kernels import chamfer_scores
from shapekin.linear.alignment import HEAD_OUTPUTS, to_affines
from shapekin.linear.architecture import Alignment
from shapekin.linear.assignment import rank_prototypes
from shapekin.linear.encoder import PointNet
from shapekin.linear.gauge import gauge_of
from shapekin.linear.model import LinearShapes, Placement, reconstruct_all, reconstruct_winners
from shapekin.linear.pooling import pooled_product, pooled_product_twin
from shapekin_training.objective import Batch, winning_errors
from shapekin_training.settings import load_settings
from tests.clouds import generated_clouds, small_settings, stirred_model
from tests.plain_model import dense_chamfer, plain_features, plain_loss


@pytest.fixture(scope="module")
def clouds():
    return generated_clouds(16, 128)


def test_the_paper_preset_has_the_papers_parameter_count():
    model = LinearShapes(load_settings("paper").architecture(1000))
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(4.6e6, rel=0.02)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_step_has_the_loss_and_gradients_of_the_plain_transcription(clouds, device):
    settings = small_settings("paper", encoder_points=128)
    model, clouds = stirred_model(settings, clouds).to(device), clouds.to(device)
    handicaps = torch.ones(16, 3, device=device)
    loss = winning_errors(model, Batch(clouds, None, handicaps), None, 128)[0].mean()
    expected = plain_loss(model, clouds, dense_chamfer)
    # On a card half precision picks the pooled points, and may pick a near tie.
    tolerance = 1e-3 if device == "cpu" else 0.1
    torch.testing.assert_close(loss, expected, rtol=tolerance / 50, atol=0)
    gradients = [torch.autograd.grad(each, list(model.parameters())) for each in (loss, expected)]
    for ours, plain in zip(*gradients, strict=True):
        assert plain.norm() > 0
        assert (ours - plain).norm() <= tolerance * plain.norm()


@pytest.mark.parametrize("pool", [pooled_product, pooled_product_twin])
@pytest.mark.parametrize("shapes, points, channels", [(1, 1, 3), (3, 37, 21), (5, 700, 600)])
def test_pooling_agrees_with_a_dense_maximum(pool, shapes, points, channels):
    torch.manual_seed(0)
    hidden = torch.randn(shapes, points, 7, requires_grad=True)
    weight = torch.randn(channels, 7, requires_grad=True)
    upstream = torch.randn(shapes, channels)
    results = pool(hidden, weight), (hidden @ weight.T).amax(dim=1)
    torch.testing.assert_close(*results)
    gradients = (torch.autograd.grad(result, (hidden, weight), upstream) for result in results)
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_the_encoder_settles_on_the_statistics_it_trained_with(clouds):
    encoder = PointNet((8, 16), ())
    with torch.no_grad():
        for _ in range(150):
            encoder(clouds)
        features = encoder.eval()(clouds[:1, torch.randperm(128)])
        torch.testing.assert_close(features, plain_features(encoder, clouds)[:1], atol=1e-3, rtol=0)


@pytest.mark.parametrize("alignment", get_args(Alignment)[1:])
def test_alignments_start_at_the_identity_and_stay_in_their_group(alignment):
    torch.manual_seed(0)
    numbers = torch.randn(6, HEAD_OUTPUTS[alignment])
    torch.testing.assert_close(to_affines(0 * numbers, alignment), torch.eye(3, 4).expand(6, 3, 4))
    linear, shift = to_affines(numbers, alignment).split(3, dim=-1)
    diagonal = linear.diagonal(dim1=1, dim2=2)
    is_rotation = (
        torch.allclose(linear @ linear.mT, torch.eye(3), atol=1e-5) and linear.det().min() > 0
    )
    assert is_rotation == (alignment == "rigid")
    assert torch.equal(linear, diagonal.diag_embed()) == alignment.endswith("isotropic")
    assert (diagonal == diagonal[:, :1]).all() == (alignment == "isotropic")
    assert shift.any() == (alignment != "linear")


@torch.no_grad()
def test_winners_alone_are_rebuilt_as_they_were_scored(clouds):
    model = stirred_model(small_settings(), clouds)
    placements, families, winners = model(clouds), model.families(), torch.arange(16) % 3
    expected = reconstruct_all(families, placements)[torch.arange(16), winners]
    torch.testing.assert_close(reconstruct_winners(families, placements, winners), expected)


@torch.no_grad()
def test_the_shortlist_finds_the_best_of_many_prototypes():
    clouds = generated_clouds(40, 512)
    model = stirred_model(small_settings(points=512, prototypes=20), clouds)
    placements, families = model(clouds), model.families()
    errors, winners = chamfer_scores(clouds, reconstruct_all(families, placements)).min(dim=1)
    ranking = rank_prototypes(clouds, families, placements)
    assert torch.equal(ranking.prototypes[:, 0], winners)
    torch.testing.assert_close(ranking.errors[:, 0], errors)


@torch.no_grad()
def test_the_gauge_keeps_reconstructions_and_standardises_coefficients(clouds):
    model = stirred_model(small_settings(), clouds)
    placements, families = model(clouds), model.families()
    winners = torch.arange(16) % 2  # the third prototype has no members
    own = Placement(*(values[:, 0] for values in placements.take(winners[:, None])))
    gauge = gauge_of(families, winners, own)
    tidy = gauge.tidy_placements(placements)
    rebuilt = reconstruct_all(gauge.tidy_families(families), tidy)
    torch.testing.assert_close(rebuilt, reconstruct_all(families, placements), atol=1e-4, rtol=0)
    covariance = tidy.coefficients[winners == 0, 0].T.cov(correction=0)
    torch.testing.assert_close(covariance, torch.eye(2), atol=0.05, rtol=0)
