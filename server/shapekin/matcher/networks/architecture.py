"""The sizes of the networks. A library stores these beside its weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    points: int
    """What the encoder reads of a cloud."""
    surface_points: int
    """The sample of a shape that those are chosen from."""
    spread: bool
    """Whether they are chosen farthest first, which makes few go far, or at random."""
    neighbours: int
    regions: int
    edge_width: int
    moment_width: int
    """Vectors that each of the two moment layers adds. The paper has none."""
    context_widths: tuple[int, ...]
    """Layers of each point, before the mean that gives the context."""
    pooled_widths: tuple[int, ...]
    """Layers after that mean."""
    mixing_widths: tuple[int, ...]
    """Layers of each point with the context appended."""
    vector_width: int
    """Vectors of each point that the pose and the invariant features are read from."""
    frame_widths: tuple[int, ...]
    head_widths: tuple[int, ...]
    """Hidden layers for regions, for centres and for the cage."""
    token_widths: tuple[int, ...]
    """The last is the size of a token."""
    decoder_widths: tuple[int, ...]

    @property
    def feature_width(self) -> int:
        """A point's vectors and their means, each along the three axes of the point's frame."""
        return 6 * self.vector_width
