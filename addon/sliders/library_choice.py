"""Which library gives a shape its sliders when the artist has chosen none."""

from ..jobs import Job, Steps
from ..scene import verdicts
from ..scene.capture import Capture
from ..wire import messages


def library_for(job: Job, captured: Capture) -> Steps[str]:
    """The one that segmented the shape, or else the one that Segment would pick."""
    if verdict := verdicts.read(captured.pieces[0].handle.get()):
        return verdict.library
    return (yield from job.ask(messages.Segment(None, captured.shape, "prototype"))).library
