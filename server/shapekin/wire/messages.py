"""Every request that the server answers. `Request[X]` is answered with an X, or with a Failure.

A library is named by the user's own text. No message carries a path on the server.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Generic, Literal, TypeVar

from .matches import Matches, MatchOptions
from .results import (
    Canonical,
    LibraryInfo,
    Member,
    Progress,
    Prototype,
    Reconstruction,
    Segmentation,
    Sliders,
)
from .shape import Labels, Shape

Reply = TypeVar("Reply")
Method = Literal["combined", "prototype"]
JobState = Literal["open", "queued", "running", "done", "failed", "cancelled"]
Setting = bool | int | float | str | None


class Request(Generic[Reply]):
    prompt: ClassVar[bool] = False
    """Whether it passes every queue, and is answered even while all workers are busy."""


@dataclass(frozen=True)
class Failure:
    """An error, by the name of its class. Like Hello, this keeps its form in every version."""

    kind: str
    message: str


@dataclass(frozen=True)
class JobStatus:
    id: str
    library: str
    state: JobState
    shapes: int = 0
    progress: Progress | None = None
    skipped: tuple[str, ...] = ()
    """For each shape that was left out, a sentence that names it and says why."""
    error: str = ""

    @property
    def finished(self) -> bool:
        return self.state in ("done", "failed", "cancelled")


@dataclass(frozen=True)
class ServerStatus:
    version: str
    device: str
    """Such as "CPU" or the name of a graphics card. Empty for the first seconds."""
    ready: bool
    """False while the server warms up. Requests are accepted meanwhile, and wait."""
    jobs: tuple[JobStatus, ...]
    """The unfinished ones."""


@dataclass(frozen=True)
class LibraryEntry:
    name: str
    starter: bool
    info: LibraryInfo | None
    problem: str = ""
    """Why there is no info: the file is damaged or too new."""


@dataclass(frozen=True, eq=False)
class Segmented:
    library: str
    """The library that was named, or else the one that the server picked."""
    segmentation: Segmentation


@dataclass(frozen=True)
class Transfer:
    id: str
    size: int


# The server


@dataclass(frozen=True)
class Hello(Request[None]):
    prompt = True
    version: str


@dataclass(frozen=True)
class GetStatus(Request[ServerStatus]):
    prompt = True


# Managing libraries


@dataclass(frozen=True)
class ListLibraries(Request[list[LibraryEntry]]):
    pass


@dataclass(frozen=True)
class RenameLibrary(Request[None]):
    library: str
    new_name: str


@dataclass(frozen=True)
class DeleteLibrary(Request[None]):
    library: str


@dataclass(frozen=True)
class OpenExport(Request[Transfer]):
    """Take a consistent copy, to be fetched with ReadChunk."""

    library: str


@dataclass(frozen=True)
class ReadChunk(Request[bytes]):
    """The last chunk ends the transfer."""

    transfer: str
    offset: int


@dataclass(frozen=True)
class OpenImport(Request[Transfer]):
    """Announce a library file of `size` bytes, under a name that is still free."""

    library: str
    size: int


@dataclass(frozen=True)
class WriteChunk(Request[None]):
    """Chunks come in order. After the last, the file is checked and becomes the library."""

    transfer: str
    offset: int
    data: bytes = field(repr=False)


# Using a library: each is the Library method of the same name


@dataclass(frozen=True)
class GetInfo(Request[LibraryInfo]):
    library: str


@dataclass(frozen=True)
class Suggest(Request[list[str]]):
    library: str
    count: int


@dataclass(frozen=True)
class Teach(Request[None]):
    """Creates the library if there is none of that name."""

    library: str
    shape: Shape
    labels: Labels


@dataclass(frozen=True)
class TeachPrototype(Request[None]):
    library: str
    index: int
    labels: Labels


@dataclass(frozen=True)
class Forget(Request[None]):
    library: str
    source: str


@dataclass(frozen=True)
class Segment(Request[Segmented]):
    """With no library named, the server picks the taught one that fits the shape best."""

    library: str | None
    shape: Shape
    method: Method = "combined"


@dataclass(frozen=True)
class Reconstruct(Request[Reconstruction]):
    library: str
    shape: Shape
    refine: bool = True


@dataclass(frozen=True)
class GetSliders(Request[Sliders]):
    library: str
    shape: Shape


@dataclass(frozen=True)
class GetPrototypes(Request[list[Prototype]]):
    library: str


@dataclass(frozen=True)
class GetMembers(Request[list[Member]]):
    library: str


@dataclass(frozen=True)
class GetMemberShape(Request[Shape]):
    """The shape of a member, or of any other asset that a match may name."""

    library: str
    source: str


@dataclass(frozen=True)
class MatchScan(Request[Matches]):
    library: str
    scan: Shape
    options: MatchOptions = field(default_factory=MatchOptions)


@dataclass(frozen=True)
class Canonicalize(Request[Canonical]):
    library: str
    shape: Shape


@dataclass(frozen=True)
class GetRegions(Request[Segmentation]):
    library: str
    shape: Shape


@dataclass(frozen=True)
class AddAsset(Request[None]):
    """Creates the library if there is none of that name."""

    library: str
    shape: Shape


@dataclass(frozen=True)
class RemoveAsset(Request[None]):
    library: str
    source: str


# Training: OpenJob, any number of AddShapes, StartJob, then GetJob until it has finished


@dataclass(frozen=True)
class OpenJob(Request[JobStatus]):
    """Retraining a library keeps its examples. `settings` overrides those of the preset."""

    library: str
    preset: str = "quick"
    settings: dict[str, Setting] = field(default_factory=dict)


@dataclass(frozen=True)
class AddShapes(Request[JobStatus]):
    job: str
    shapes: tuple[Shape, ...]


@dataclass(frozen=True)
class StartJob(Request[JobStatus]):
    job: str


@dataclass(frozen=True)
class GetJob(Request[JobStatus]):
    prompt = True
    job: str


@dataclass(frozen=True)
class CancelJob(Request[JobStatus]):
    """The library stays as it was, unless its prototypes were saved and the matcher was next."""

    prompt = True
    job: str
