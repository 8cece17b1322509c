import torch

from shapekin.kernels import selection, twin


def test_working_in_slices_changes_nothing(monkeypatch):
    torch.manual_seed(0)
    x, y = torch.randn(2, 50, 3), torch.randn(2, 40, 3)
    at_once = selection.every_result(twin, x, y)
    monkeypatch.setattr(twin, "_PAIRS_AT_ONCE", 600)
    torch.testing.assert_close(selection.every_result(twin, x, y), at_once)
