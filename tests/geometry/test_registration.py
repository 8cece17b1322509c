import torch
from scipy.spatial.transform import Rotation

from shapekin import chamfer_distance
from shapekin.geometry.registration import nearest_rotation, pull, solve_affine, transform, warp


def cloud():
    return torch.rand(1, 200, 3, generator=torch.Generator().manual_seed(0)) * 2 - 1


def test_the_nearest_rotation_undoes_a_stretch_and_is_never_a_mirror():
    turns = torch.from_numpy(Rotation.random(6, 0).as_matrix())
    for stretch in ([3, 2, 1], [3, 2, -1]):
        assert torch.allclose(nearest_rotation(turns * torch.tensor(stretch)), turns)


def test_affine_steps_recover_a_small_map():
    points, found = cloud(), torch.eye(3, 4)[None]
    true = found + 0.05 * torch.randn(1, 3, 4, generator=torch.Generator().manual_seed(1))
    for _ in range(10):
        springs = pull(transform(points, found), transform(points, true))
        found = solve_affine(points, springs, found, 1e-3)
    assert torch.allclose(found, true, atol=1e-3)


def test_a_warp_follows_a_smooth_bend():
    points = cloud()
    bent = points + 0.08 * torch.sin(2 * points.roll(1, -1))
    assert chamfer_distance(warp(points, bent), bent) < 0.1 * chamfer_distance(points, bent)
