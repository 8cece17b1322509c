"""The report in a real browser."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from shapekin import Labels, Library, Shape
from shapekin.report import write_report
from shapekin.wire.colours import part_colours

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKUP = '</script><!--<img src=x onerror="alert(1)"> $script & 椅子'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium is on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def library(taught_library_path):
    return Library(taught_library_path, "cpu")


@pytest.fixture(scope="module")
def report_path(library, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "chairs.html"
    write_report(library, path)
    return path


@contextmanager
def opened(browser, path):
    """The page, which must load nothing else and log no error."""
    with browser.new_page(viewport={"width": 900, "height": 1100}, offline=True) as page:
        events = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda each: events.append(str(each)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert events == [path.as_uri()]


@pytest.fixture
def page(browser, report_path):
    with opened(browser, report_path) as page:
        yield page


def picture(canvas):
    """(rows, columns, 4) every fourth pixel of a canvas, once the page has finished painting."""
    canvas.scroll_into_view_if_needed()
    rows = canvas.evaluate("""async (canvas) => {
        do await new Promise(requestAnimationFrame); while (stale.size || canvas.width === 1);
        const size = canvas.width >> 2, copy = new OffscreenCanvas(size, size).getContext("2d");
        copy.imageSmoothingEnabled = false;
        copy.drawImage(canvas, 0, 0, size, size);
        return copy.getImageData(0, 0, size, size).data.join();
    }""")
    values = np.array(rows.split(","), int)
    size = round((len(values) / 4) ** 0.5)
    return values.reshape(size, size, 4)


def overlap(first, second):
    first, second = first[..., 3] > 0, second[..., 3] > 0
    return (first & second).sum() / (first | second).sum()


def test_the_prototype_is_painted_in_the_colours_of_the_legend(page, library):
    parts = library.info().parts
    assert page.locator("#legend li:has(i)").all_inner_texts() == list(parts)
    pixels = picture(page.locator("#stage canvas")).reshape(-1, 4)
    solid, colours = pixels[pixels[:, 3] == 255, :3], part_colours(len(parts))[:-1]
    assert 0.05 < len(solid) / len(pixels) < 0.6
    seen = (solid @ (colours.T / np.linalg.norm(colours, axis=1))).argmax(axis=1)
    assert {parts[part] for part in np.unique(seen)} >= {"seat", "back", "legs"}


def test_each_prototype_has_its_own_sliders_and_members(page, library):
    for index, prototype in enumerate(library.prototypes()):
        page.click(f'#gallery button[value="{index}"]')
        ranges = page.locator("#sliders input").evaluate_all(
            "(inputs) => inputs.map((input) => [+input.min, +input.value, +input.max])"
        )
        np.testing.assert_allclose(ranges, prototype.percentiles.T, atol=1e-6)
        names = {member.source for member in library.members() if member.prototype == index}
        assert set(page.locator("#rows td:first-child").all_text_contents()) == names


def test_a_slider_changes_the_shape_and_reset_restores_it(page):
    stage = page.locator("#stage canvas")
    before = picture(stage)
    page.locator("#sliders input").first.press("End")
    assert not np.array_equal(picture(stage), before)
    page.click("#reset")
    np.testing.assert_array_equal(picture(stage), before)


def test_dragging_turns_every_picture_and_chooses_nothing(page):
    stage, heading = page.locator("#stage canvas"), page.inner_text("#chosen-name")
    before = picture(stage)
    other = page.locator('#gallery [aria-pressed="false"] canvas').first
    other.drag_to(other, source_position={"x": 5, "y": 40}, target_position={"x": 95, "y": 40})
    assert page.inner_text("#chosen-name") == heading
    assert overlap(picture(stage), before) < 0.8


def test_the_up_axis_can_be_chosen(page):
    before = picture(page.locator("#stage canvas"))
    assert page.get_by_label("Z up").is_checked()
    page.get_by_label("Y up").check()
    assert overlap(picture(page.locator("#stage canvas")), before) < 0.8


def test_a_reconstruction_lies_over_its_member(page):
    member, reconstruction = map(picture, page.locator("#member-cards canvas").all()[:2])
    assert overlap(member, reconstruction) > 0.45


def test_the_worst_fit_comes_first_and_leads_to_its_prototype(page, library):
    worst = max(library.members(), key=lambda member: member.error)
    page.locator("#worst-cards button").first.click()
    assert worst.source in page.inner_text("#chosen-note")


def test_members_can_be_searched_and_the_curve_is_whole(page, library):
    page.click("#list summary")
    page.fill("#search", "CHAIR_017")
    assert page.locator("#rows td:first-child").all_inner_texts() == ["chair_017"]
    points = page.get_attribute("#curve polyline", "points").split()
    assert len(points) == len(library.training_curve())


def test_names_stay_text_in_a_library_of_clouds_without_a_basis(browser, chairs, tmp_path):
    clouds = [Shape(shape.vertices, source=shape.source) for shape, _ in chairs[:4]]
    clouds[0] = replace(clouds[0], source=MARKUP)
    library = Library.train(clouds, tmp_path / "R&amp;D.shapekin", steps=20, dimensions=0)
    library.teach(clouds[0], Labels.from_text([MARKUP] * len(clouds[0].vertices)))
    write_report(library, tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        assert page.inner_text("h1") == "R&amp;D"
        assert page.inner_text("#legend li:has(i)") == MARKUP
        assert MARKUP in page.locator("#worst-cards b").all_inner_texts()
        assert page.locator("img, #sliders input").count() == 0
        assert picture(page.locator("#worst-cards canvas").first).any()
