"""Alignment-aware linear shape models (Loiseau et al., 3DV 2021).

Letters: B shapes, N points of a shape, K prototypes, M points of a prototype, D basis dimensions,
F encoder features.
"""
