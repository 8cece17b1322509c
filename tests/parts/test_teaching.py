"""What examples teach, and what an answer says about itself."""

from dataclasses import replace

import numpy as np
import pytest

from shapekin import Library
from shapekin.evaluation.disturbances import disturbed
from shapekin.generators import generate
from shapekin.geometry.sampling import element_areas
from shapekin.wire.shape import UNKNOWN, Labels
from tests.figures import person
from tests.parts.scoring import accuracy, agreement


def share_of(part, shape, labels):
    return np.average(np.array(labels.to_text()) == part, weights=element_areas(shape))


def test_a_few_examples_segment_new_chairs_and_find_arms_only_where_they_are(chair_library, chairs):
    for shape, truth in chairs[24:]:
        found = chair_library.segment(shape)
        assert agreement(shape, found.labels, truth) > 0.85
        assert ("arms" in found.labels.to_text()) == ("arms" in truth.names)
        assert not found.poor_fit and found.confidence > 0.8
        assert np.allclose(found.weights.sum(axis=1), 1)


def test_one_example_is_enough_and_the_next_counts_at_once(taught):
    mugs = [generate("mug", seed) for seed in range(20)]
    handled = [mug for mug in mugs if mug[1].names == ("body", "handle")]
    goblets = [mug for mug in mugs if mug[1].names == ("body", "stem")]
    library = taught(handled[:1])
    assert accuracy(library, handled[1:3]) > 0.96
    library.teach(*goblets[0])
    shape, truth = goblets[1]
    assert share_of("stem", shape, library.segment(shape).labels) == pytest.approx(
        share_of("stem", shape, truth), rel=0.2
    )
    library.forget(goblets[0][0].source)
    assert "stem" not in library.segment(shape).labels.names


def test_what_is_unlabelled_is_unknown(taught, chairs):
    """No example has every part labelled, and none teaches a part by leaving it out."""
    cases = []
    for (shape, labels), left_out in zip(chairs[:6], 2 * ["seat", "back", "legs"], strict=True):
        kept = np.where(labels.indices == labels.names.index(left_out), UNKNOWN, labels.indices)
        cases.append((shape, Labels(labels.names, kept)))
    library = taught(cases)
    assert accuracy(library, [chairs[0], chairs[25]]) > 0.9


def test_left_and_right_stay_apart_in_any_pose(taught, chairs):
    def sided(shape, labels):
        left = np.bincount(shape.triangle_polygons, shape.vertices[shape.triangles, 0].sum(1)) > 0
        texts = np.array(labels.to_text(), object)
        texts[left & (texts == "legs")] = "port"  # a name that does not give it away
        return shape, Labels.from_text(texts)

    library = taught([sided(*case) for case in chairs[:2]])
    for seed in (24, 25, 26, 27):
        shape, truth = sided(*chairs[seed])
        found = np.array(library.segment(disturbed(shape, "turned", seed)).labels.to_text())
        port = np.array(truth.to_text()) == "port"
        assert np.average(found[port] == "port", weights=element_areas(shape)[port]) > 0.75


def test_people_are_segmented_in_new_poses(taught):
    people = [person(seed) for seed in range(4)]
    assert accuracy(taught(people[:2]), people[2:]) > 0.88


def test_an_example_comes_back_exactly_even_as_a_moved_copy(taught, chairs):
    shape, labels = chairs[0]
    odd = Labels(labels.names, np.roll(labels.indices, 7))
    copy = replace(disturbed(shape, "turned", 0), source="copy")
    found = taught([(shape, odd)]).segment(copy)
    assert found.labels.to_text() == odd.to_text()
    assert found.confidence == pytest.approx(1) and not len(found.straddling)


def test_an_answer_taught_back_is_given_again(taught, chairs):
    library, shape = taught(chairs[:1]), chairs[24][0]
    first = library.segment(shape).labels
    library.teach(shape, first)
    assert Library(library.path).segment(shape).labels.to_text() == first.to_text()


@pytest.mark.parametrize("kind", ["mug", "airplane"])
def test_another_kind_is_reported(chair_library, kind):
    shape = generate(kind, 0)[0]
    found = chair_library.segment(shape)
    assert found.poor_fit and found.fit == chair_library.fit(shape)
    assert found.confidence < 0.75


def test_suggestions_cover_the_kinds_and_then_go_to_the_least_sure(tmp_path):
    kinds = {"table": 5, "mug": 3, "airplane": 2}
    cases = [generate(kind, seed) for kind, count in kinds.items() for seed in range(count)]
    by_source = {shape.source: (shape, labels) for shape, labels in cases}
    library = Library.train([s for s, _ in cases], tmp_path / "mixed.shapekin", steps=1)
    first = {source.partition("_")[0]: source for source in library.suggest(3)}
    assert set(first) == set(kinds)
    library.teach(*by_source[first["table"]])
    library.teach(*by_source[first["mug"]])
    ranked = library.suggest(50)
    assert set(ranked) == set(by_source) - {first["table"], first["mug"]}
    assert any(source.startswith("airplane") for source in ranked[:3])
    confidences = [library.segment(by_source[source][0]).confidence for source in ranked]
    assert confidences[0] == min(confidences) < 0.8 < confidences[-1]
