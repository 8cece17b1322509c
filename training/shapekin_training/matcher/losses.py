"""The losses of the three stages. Each is a mean over a batch whose true pose is the identity."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, mse_loss

from shapekin.kernels import chamfer_distance, nearest
from shapekin.matcher.networks.encoder import Encoder, Encoding
from shapekin.matcher.networks.heads import Decoder, Regions, token_gaps
from shapekin.matcher.networks.model import Reading, ShapeMatcher, cage_weights
from shapekin.matcher.networks.poses import SAME_POSE

NOISE = 0.025
_ERROR_UNIT = 0.025
_TEMPERATURE = 0.15


def anchored_pose_loss(encoding: Encoding, decoder: Decoder, complete: Tensor) -> Tensor:
    """L_can when the canonical pose is to be the library's own.

    Lengths are not squared, so that the few shapes that stand wrongly in the library, and views
    that could be of either end, don't blur the rest.
    """
    axes = torch.eye(3, device=complete.device)
    lines = axes[:, :, None] * axes[:, None] - axes / 3
    pose = encoding.pose
    misses = (
        (encoding.arrows - axes).norm(dim=2).mean(1)
        + (encoding.lines - lines).flatten(2).norm(dim=2).mean(1)
        + pose.centre.norm(dim=1)
        + pose.scale.log().abs()
    )
    return 2 * misses.mean() + 10 * _chamfer(decoder(encoding.code), complete)


def free_pose_loss(
    encoding: Encoding,
    encoder: Encoder,
    decoder: Decoder,
    complete: Tensor,
    noisy: Tensor,
    other: Tensor,
    turns: Tensor,
) -> Tensor:
    """The paper's L_can, under which the networks settle on a pose of their own.

    `noisy` is the encoded clouds with noise, `other` another (B, N, 3) sample of the same shapes,
    and `turns` are (B, 3, 3) random rotations.
    """
    pose = encoding.pose
    # Through the scale, every distance could be lowered by shrinking the shape.
    canonical = pose._replace(scale=pose.scale.detach()).inward(complete)
    decoded = decoder(encoding.code)
    identity = torch.eye(3, device=complete.device).expand_as(turns)
    shaken, known = encoder(noisy).pose, encoder(decoded.detach() @ turns).pose
    return (
        11 * _chamfer(decoded, canonical)  # the paper's two terms differ by a rigid motion
        + mse_loss(encoding.arrows @ encoding.arrows.mT, identity)
        + pose.centre.square().mean()
        + pose.scale.log().square().mean()
        + _turn_gap(shaken.rotation, pose.rotation)
        + mse_loss(shaken.centre, pose.centre)
        + _chamfer(decoder(encoder(other @ turns).code), canonical)
        + _turn_gap(known.rotation, turns)
        + known.centre.square().mean()
    )


def segmentation_loss(reading: Reading, complete: Tensor) -> Tensor:
    """L_seg: centres cover the shape and are their regions' means, and points join the nearest."""
    encoding, regions = reading
    closest = nearest(encoding.points, regions.centres.detach()).indices
    chosen = closest[..., None] == torch.arange(regions.centres.shape[1], device=closest.device)
    return (
        _balance(regions, encoding.points)
        + 4 * _chamfer(regions.centres, encoding.pose.detached().inward(complete))
        + mse_loss(regions.memberships, chosen.float())
    )


def consistency_loss(
    student: Reading, teacher: Reading, partial: Tensor, complete: Tensor
) -> Tensor:
    """The partial branch's L_seg, L_ccan, L_ccen and L_cseg, with their weights."""
    own, taught = student.encoding.pose, teacher.encoding.pose
    part, whole = taught.inward(partial), taught.inward(complete)
    centres, true_centres = student.regions.centres, teacher.regions.centres
    segmentation = 5 * _chamfer(centres, whole) + 0.25 * _balance(student.regions, part)
    poses = (
        2 * _chamfer(own.inward(partial), part)
        + 3 * _chamfer(own.inward(complete), whole)
        + 2 * _turn_gap(own.rotation, taught.rotation)
        + 2 * mse_loss(own.centre, taught.centre)
    )
    misses = centres - true_centres
    count = misses.shape[1]
    pairs = (misses[:, None] - misses[:, :, None]).square().mean() * count / (count - 1)
    # Where the branches see a symmetric shape from opposite ends, both are right.
    agreed = (own.rotation * taught.rotation).sum(2).mean(1) > SAME_POSE
    true_memberships = teacher.memberships_at(part)
    unlike = 1 - cosine_similarity(student.regions.memberships, true_memberships, dim=2)
    regions = (unlike.mean(1) * agreed).mean()
    return segmentation + poses + 5 * misses.square().mean() + 2 * pairs + 2 * regions


def matching_loss(
    model: ShapeMatcher, scans: Reading, assets: Reading, partial: Tensor, complete: Tensor
) -> Tensor:
    """L_deform and L_retrieval, for every scan of the batch with every asset of it."""
    count = len(partial)
    pose = assets.encoding.pose
    whole, part = pose.inward(complete), pose.inward(partial)
    weights = np.stack([cage_weights(cloud) for cloud in whole.cpu().numpy()])
    motion = model.cage(
        *(each.expand(count, *each.shape) for each in _gist(assets)),
        *(each[:, None].expand(count, *each.shape) for each in _gist(scans)),
    )  # (scans, assets, ...)
    moves = torch.einsum("amj,sajx->samx", whole.new_tensor(weights), motion.offsets)
    misfit = _chamfer((whole + moves).flatten(0, 1), whole.repeat_interleave(count, 0))
    deformation = (misfit + 0.1 * motion.corrections.square().mean()) / _ERROR_UNIT

    # Judged halfway, an asset that needs little deforming beats one that needs a lot.
    errors = _region_errors(scans.regions, assets.regions, part, whole, whole + moves.detach() / 2)
    gaps = token_gaps(model.partial.tokens(*scans), model.full.tokens(*assets))
    counted = scans.regions.shares[:, None] * (assets.regions.shares > 0)
    guessed, true = (-(each * counted).sum(2) / _TEMPERATURE for each in (gaps, errors))
    regression = ((gaps - errors).square() * counted).sum(2).mean()
    return deformation + regression + 0.15 * cross_entropy(guessed, true.softmax(1))


def _region_errors(
    scans: Regions, assets: Regions, part: Tensor, whole: Tensor, deformed: Tensor
) -> Tensor:
    """(scans, assets, K) what the scan has and the asset lacks, and what the shape lacks of it."""
    count, read = part.shape[:2]
    deformed = deformed.flatten(0, 1)
    lacking = nearest(part.repeat_interleave(count, 0), deformed).distances
    surplus = nearest(deformed[:, :read], whole.repeat_interleave(count, 0)).distances
    lacking = scans.average(lacking.view(count, count, read).mT).mT
    surplus = assets.average(surplus.view(count, count, read).permute(1, 2, 0)).permute(2, 0, 1)
    return ((lacking + surplus) / _ERROR_UNIT).log1p()


def _gist(reading: Reading) -> tuple[Tensor, Tensor]:
    return reading.encoding.code, reading.regions.centres


def _balance(regions: Regions, points: Tensor) -> Tensor:
    """L_bar: how far centres are from the mean of their regions' (B, N, 3) points."""
    valid = regions.shares > 0
    gaps = (regions.centres - regions.average(points)).square().sum(2)
    return (gaps * valid).sum() / valid.sum().clamp(min=1)


def _turn_gap(first: Tensor, second: Tensor) -> Tensor:
    return 1 - (first * second).sum(2).mean()


def _chamfer(first: Tensor, second: Tensor) -> Tensor:
    return chamfer_distance(first, second).mean()
