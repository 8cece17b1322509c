"""Learn prototypes from a collection of shapes, and give every shape its parts and sliders."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .wire.version import VERSION as __version__

if TYPE_CHECKING:
    from .files import read_shape
    from .kernels import chamfer_distance, nearest
    from .library import Library
    from .wire.client import Client
    from .wire.errors import ShapekinError
    from .wire.matches import MatchOptions
    from .wire.shape import Labels, Shape

# Names load on first use, so that the command line and a client never wait for torch.
_HOMES = {
    "Client": ".wire.client",
    "Labels": ".wire.shape",
    "Library": ".library",
    "MatchOptions": ".wire.matches",
    "Shape": ".wire.shape",
    "ShapekinError": ".wire.errors",
    "chamfer_distance": ".kernels",
    "nearest": ".kernels",
    "read_shape": ".files",
}

__all__ = [
    "Client",
    "Labels",
    "Library",
    "MatchOptions",
    "Shape",
    "ShapekinError",
    "__version__",
    "chamfer_distance",
    "nearest",
    "read_shape",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
