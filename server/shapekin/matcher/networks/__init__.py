"""ShapeMatcher's networks (Di et al., CVPR 2024). docs/shapematcher.md describes them.

Letters: B shapes, N points that the networks read, M points of a denser cloud, C channels,
K regions, J cage vertices, T numbers in a token, A assets.
"""
