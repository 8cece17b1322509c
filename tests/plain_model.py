"""The paper's training step as it is written: a dense PointNet, and all K models differentiated.

It shares a model's weights, and serves as the oracle in tests and the baseline in benchmarks.
"""

import numpy as np
import torch
from torch.nn import functional


def plain_loss(model, clouds, chamfer):
    features = plain_features(model.encoder, clouds)
    errors = [
        chamfer(clouds, _reconstruct(model, k, features)) for k in range(len(model.prototypes))
    ]
    return torch.stack(errors).min(dim=0).values.mean()


def plain_features(encoder, clouds):
    hidden = clouds.flatten(0, 1)
    for number, layer in enumerate(encoder.layers):
        hidden = functional.linear(hidden.relu() if number else hidden, layer.weight)
        hidden = functional.batch_norm(hidden, None, None, layer.gain, layer.shift, training=True)
    return hidden.unflatten(0, clouds.shape[:2]).max(dim=1).values


def dense_chamfer(x, y):
    squared = (x[:, :, None] - y[:, None]).square().sum(-1)
    return squared.amin(1).mean(1) + squared.amin(2).mean(1)


def kd_tree_chamfer(x, y):
    from pykdtree.kdtree import KDTree

    def one_way(queries, points):
        pairs = zip(queries.detach().numpy(), points.detach().numpy(), strict=True)
        found = torch.from_numpy(
            np.stack([KDTree(p).query(q)[1] for q, p in pairs], dtype=np.int64)
        )
        return (
            (queries - points.gather(1, found[..., None].expand(-1, -1, 3)))
            .square()
            .sum(-1)
            .mean(1)
        )

    return one_way(x, y) + one_way(y, x)


def _reconstruct(model, k, features):
    prototype = model.prototypes[k]
    hidden = _mlp(model.projector.trunk, k, features).relu()
    shapes = prototype
    for head, field in zip(model.projector.branches, model.basis.fields.branches, strict=True):
        shapes = shapes + _mlp(head, k, hidden)[:, :, None] * _mlp(field, k, prototype)
    numbers = _mlp(model.aligner, k, features)
    linear = torch.eye(3, device=numbers.device) + numbers[:, :9].view(-1, 3, 3)
    return shapes @ linear.mT + numbers[:, None, 9:]


def _mlp(stack, k, values):
    for number, (weight, bias) in enumerate(zip(stack.weights, stack.biases, strict=True)):
        values = torch.addmm(bias[k], values.relu() if number else values, weight[k])
    return values
