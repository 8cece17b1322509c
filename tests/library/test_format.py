"""version-1.shapekin must stay readable. `python -m tests.library.test_format` made it."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shapekin import Library, MatchOptions
from shapekin.generators import generate
from shapekin.library.store import Store

FIXTURE = Path(__file__).with_name("version-1.shapekin")


@pytest.fixture
def library(tmp_path):
    return Library(shutil.copy(FIXTURE, tmp_path), "cpu")


def test_its_contents_are_read(library):
    info = library.info()
    assert (info.format_version, info.members, info.prototypes, info.dimensions) == (1, 3, 1, 2)
    assert [example.source for example in info.examples] == ["member 0"]
    assert {"seat", "back", "legs"} <= set(info.parts)
    assert (info.assets, info.matcher) == (("added",), True)


def test_its_models_still_answer(library):
    member = library.members()[1]
    shape = library.member_shape(member.source)
    assert library.reconstruct(shape).fit == pytest.approx(member.fit, abs=0.05)
    assert library.sliders(shape).displacements.shape == (2, *shape.vertices.shape)
    assert len(library.regions(shape).labels.indices) == shape.element_count
    assert library.match(library.asset_shape("added"), MatchOptions(1)).best.asset.source == "added"


def test_its_example_still_teaches(library):
    shape, labels = Store(library.path).example("member 0")
    assert library.segment(shape).labels.to_text() == labels.to_text()
    taller = replace(shape, vertices=shape.vertices * (1, 1, 1.2), source="taller")
    assert np.mean(np.equal(library.segment(taller).labels.to_text(), labels.to_text())) > 0.8


def make() -> None:
    chairs = sorted(
        (generate("chair", seed) for seed in range(40)), key=lambda c: len(c[0].vertices)
    )
    members = [replace(shape, source=f"member {n}") for n, (shape, _) in enumerate(chairs[:3])]
    linear = {"points": 128, "dimensions": 2, "encoder_widths": (8,), "pooled_widths": ()}
    matcher = {f"matcher_{name}_widths": (4,) for name in ("head", "token", "mixing", "pooled")}
    FIXTURE.unlink(missing_ok=True)
    made = Library.train(
        members, FIXTURE, steps=60, field_waves=4, matcher_steps=6, **linear, **matcher
    )
    made.teach(members[0], chairs[0][1])
    made.add_asset(replace(chairs[3][0], source="added"))
    with closing(sqlite3.connect(FIXTURE, isolation_level=None)) as database:
        database.executescript("DELETE FROM derived; VACUUM")


if __name__ == "__main__":
    make()
