"""The Triton kernels. Clouds are contiguous (size, 3); the grid is pairs times blocks of ROWS.

A program sweeps a (ROWS, COLUMNS) tile along the other cloud. Every cell keeps its own running
result, so the loop needs no shared memory and no barrier, and the columns are reduced once at the
end. Nothing is atomic. Distances come from differences, not from a matrix product, so they stay
exact far from the origin. Sizes are not specialised on: new shapes compile nothing.
"""

import triton
import triton.language as tl


@triton.jit
def _load_points(cloud: tl.tensor, numbers: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    point = cloud + numbers.to(tl.int64) * 3
    return tl.load(point), tl.load(point + 1), tl.load(point + 2)


@triton.jit(
    do_not_specialize=[
        "query_count",
        "point_count",
        "query_repeats",
        "query_clouds",
        "point_repeats",
        "point_clouds",
        "means_stride",
    ],
    do_not_specialize_on_alignment=["queries", "points", "means"],
)
def search_kernel(
    queries: tl.tensor,
    points: tl.tensor,
    distances: tl.tensor,  # (pairs, query_count), or None
    indices: tl.tensor,  # (pairs, query_count), or None
    means: tl.tensor,  # (pairs, blocks): each block's part of the mean distance, or None
    query_count: tl.int32,
    point_count: tl.int32,
    query_repeats: tl.int32,  # Pair p uses the cloud p // repeats % clouds.
    query_clouds: tl.int32,
    point_repeats: tl.int32,
    point_clouds: tl.int32,
    means_stride: tl.int32,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    blocks = tl.cdiv(query_count, ROWS)
    pair, block = tl.program_id(0) // blocks, tl.program_id(0) % blocks
    queries += (pair // query_repeats % query_clouds).to(tl.int64) * query_count * 3
    points += (pair // point_repeats % point_clouds).to(tl.int64) * point_count * 3
    rows = block * ROWS + tl.arange(0, ROWS)
    # Past the end, the last point is read again. It then loses every tie, so no mask is needed.
    x, y, z = _load_points(queries, tl.minimum(rows, query_count - 1)[:, None])
    best = tl.full((ROWS, COLUMNS), float("inf"), x.dtype)
    starts = tl.zeros((ROWS, COLUMNS), tl.int32)
    columns = tl.arange(0, COLUMNS)[None, :]
    poison = tl.zeros((1, COLUMNS), x.dtype)  # Becomes NaN if a point is not finite.
    for start in range(0, point_count, COLUMNS):
        px, py, pz = _load_points(points, tl.minimum(start + columns, point_count - 1))
        poison += px * 0 + py * 0 + pz * 0
        dx, dy, dz = x - px, y - py, z - pz
        squared = tl.fma(dz, dz, tl.fma(dy, dy, dx * dx))
        if indices is not None:
            starts = tl.where(squared < best, start, starts)
        best = tl.minimum(best, squared)
    least = tl.min(best, axis=1)
    finite = tl.sum(poison + (x * 0 + y * 0 + z * 0), axis=1) == 0
    results, inside = pair.to(tl.int64) * query_count + rows, rows < query_count
    if indices is not None:
        winners = tl.min(tl.where(best == least[:, None], starts + columns, point_count), axis=1)
        tl.store(indices + results, tl.where(finite, winners, 0), mask=inside)
    least = tl.where(finite, least, float("nan"))
    if distances is not None:
        tl.store(distances + results, least, mask=inside)
    if means is not None:
        mean = tl.sum(tl.where(inside, least, 0), axis=0) / query_count
        tl.store(means + pair.to(tl.int64) * means_stride + block, mean)


@triton.jit(
    do_not_specialize=["size", "other_size"],
    do_not_specialize_on_alignment=["cloud", "other", "outgoing_weights", "incoming_weights"],
)
def gradient_kernel(
    cloud: tl.tensor,  # (pairs, size, 3)
    other: tl.tensor,  # (pairs, other_size, 3)
    outgoing: tl.tensor,  # (pairs, size) indices into `other`, or None
    outgoing_weights: tl.tensor,
    incoming: tl.tensor,  # (pairs, other_size) indices into `cloud`, or None
    incoming_weights: tl.tensor,
    gradients: tl.tensor,  # (pairs, size, 3)
    size: tl.int32,
    other_size: tl.int32,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each point gathers the pulls of the points that chose it, instead of their scattering."""
    blocks = tl.cdiv(size, ROWS)
    pair, block = (tl.program_id(0) // blocks).to(tl.int64), tl.program_id(0) % blocks
    cloud += pair * size * 3
    other += pair * other_size * 3
    rows = block * ROWS + tl.arange(0, ROWS)
    results, inside = pair * size + rows, rows < size
    gx = tl.zeros((ROWS,), gradients.dtype.element_ty)
    gy, gz = gx, gx
    if incoming is not None:
        sx = tl.zeros((ROWS, COLUMNS), gx.dtype)
        sy, sz = sx, sx
        for start in range(0, other_size, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)[None, :]
            at, present = pair * other_size + columns, columns < other_size
            chosen = tl.load(incoming + at, mask=present, other=0).to(tl.int32)
            weights = tl.load(incoming_weights + at, mask=present, other=0)
            x, y, z = _load_points(cloud, chosen)
            ox, oy, oz = _load_points(other, tl.minimum(columns, other_size - 1))
            is_match = rows[:, None] == tl.where(present, chosen, -1)
            sx = tl.where(is_match, sx + weights * (x - ox), sx)
            sy = tl.where(is_match, sy + weights * (y - oy), sy)
            sz = tl.where(is_match, sz + weights * (z - oz), sz)
        gx, gy, gz = tl.sum(sx, axis=1), tl.sum(sy, axis=1), tl.sum(sz, axis=1)
    if outgoing is not None:
        own_weights = tl.load(outgoing_weights + results, mask=inside, other=0)
        qx, qy, qz = _load_points(cloud, tl.minimum(rows, size - 1))
        mx, my, mz = _load_points(other, tl.load(outgoing + results, mask=inside, other=0))
        gx += own_weights * (qx - mx)
        gy += own_weights * (qy - my)
        gz += own_weights * (qz - mz)
    tl.store(gradients + results * 3, 2 * gx, mask=inside)
    tl.store(gradients + results * 3 + 1, 2 * gy, mask=inside)
    tl.store(gradients + results * 3 + 2, 2 * gz, mask=inside)
