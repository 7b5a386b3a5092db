"""The page itself, in the Chromium that is on PATH."""

import shutil

import imagecodecs
import numpy as np
import pytest
import shapely

from hemalum.figures.overlay import POSITIVE
from hemalum.io.images.opening import open_image
from hemalum.io.marks import read_marks
from hemalum.results.opening import open_result

pytestmark = pytest.mark.browser

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 60_000
ON_SCREEN = """([x, y]) => {
    const matrix = document.getElementById("plane").getScreenCTM();
    const point = new DOMPoint(x, y).matrixTransform(matrix);
    return [point.x, point.y];
}"""


@pytest.fixture(scope="module")
def playwright():
    from playwright import sync_api

    sync_api.expect.set_options(timeout=PATIENCE_MS)
    return sync_api


@pytest.fixture(scope="module")
def browser(playwright):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need chromium on PATH."
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser):
    """It fails the test if a script fails, or if anything is asked of another computer."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    own = ("http://127.0.0.1:", "blob:", "data:")
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("request", lambda request: request.headers.get("referer") and faults.append(request))
    yield page
    page.close()
    assert not faults


def drag(page, key, points):
    page.keyboard.press(key)
    for number, point in enumerate(points):
        page.mouse.move(*page.evaluate(ON_SCREEN, point))
        if not number:
            page.mouse.down()
    page.mouse.up()


def click(page, key, *points):
    page.keyboard.press(key)
    for point in points:
        page.mouse.click(*page.evaluate(ON_SCREEN, point))


def wait_for_outlines(page, colour, *, present=True):
    for _ in range(100):
        rgb = imagecodecs.png_decode(page.locator("#stage").screenshot())[:-60, :, :3]
        if ((np.abs(rgb.astype(int) - colour).sum(axis=2) < 30).sum() > 50) == present:
            return
        page.wait_for_timeout(100)
    pytest.fail(f"Outlines in {colour} were not {'drawn' if present else 'removed'}.")


def test_open_mark_preview_count_correct_reload_export(
    page, playwright, serving, ihc, examples, tmp_path, read_csv
):
    expect, photo = playwright.expect, tmp_path / "photo.png"
    photo.write_bytes(imagecodecs.png_encode(ihc.rgb))
    with serving(photo, out=tmp_path / "out") as url:
        page.goto(url)
        expect(page.locator("#no-scale")).to_be_visible()
        expect(page.locator("#start")).to_be_visible()
        expect(page.locator("#run")).to_be_disabled()
        page.fill("#mpp", "0.5")
        page.press("#mpp", "Enter")
        expect(page.locator("#scale-bar")).to_have_text("50 µm")

        for key, places in zip("123", examples.values(), strict=True):
            for x, y in places:
                drag(page, key, [(x - 1.5, y), (x + 1.5, y)])
        expect(page.locator("#marked")).to_contain_text("5 positive, 5 negative, 5 background")
        expect(page.locator("#banner")).to_contain_text("nuclei positive")
        drag(page, "r", [(20, 20), (740, 20), (740, 740), (20, 740)])
        page.click("#run")
        expect(page.locator("#headline")).to_contain_text("nuclei in the regions")
        result = open_result(tmp_path / "out" / "photo")
        counts, is_positive = result.counts(), result.nuclei["class"] == "positive"
        found = np.column_stack([result.nuclei[axis][is_positive] for axis in "xy"]).tolist()
        assert min(counts.positive, counts.negative) > 20
        marks = read_marks(tmp_path / "out" / "marks" / "colors", open_image(photo))
        for label, places in examples.items():
            assert marks.points(label) == pytest.approx(np.array(places), abs=1.5)

        def expect_totals(positive, total):
            words = f"{counts.positive + positive:,} of {counts.total + total:,} nuclei"
            expect(page.locator("#headline")).to_contain_text(words)

        click(page, "f", found[len(found) // 2])
        expect_totals(-1, 0)
        wait_for_outlines(page, POSITIVE)
        click(page, "n", examples["background"][0])
        expect_totals(-1, 1)
        click(page, "d", found[len(found) // 3])
        expect_totals(-2, 0)
        page.keyboard.press("Control+z")
        expect_totals(-1, 1)
        page.fill("#threshold-number", "2")
        page.press("#threshold-number", "Enter")
        expect_totals(-counts.positive, 1)
        wait_for_outlines(page, POSITIVE, present=False)
        page.click("#reset-threshold")
        expect_totals(-1, 1)
        expect(page.locator("#saving")).to_contain_text("Saved")
        page.reload()
        expect_totals(-1, 1)
        expect(page.locator("#map")).to_be_hidden()
        for _ in range(2):
            page.keyboard.press("+")
        expect(page.locator("#map")).to_be_visible()
        expect(page.locator("#scale-bar")).to_have_text("20 µm")
        page.goto("about:blank")

    with serving(tmp_path / "out") as url:
        page.goto(url)
        expect_totals(-1, 1)
        expect(page.locator("#history")).to_contain_text("Corrections by hand (3)")
        expect(page.locator("#marked")).to_contain_text("5 positive")
        page.click("#export")
        with page.expect_download() as download:
            page.get_by_role("link", name="photo/nuclei.csv").click()
        nuclei = read_csv(download.value.path())
        assert len(nuclei) == counts.total + 1
        assert sum(row["corrected"] == "1" for row in nuclei) == 2
        page.keyboard.press("Escape")
        with page.expect_popup() as report:
            page.click("#report")
        expect(report.value.locator(".headline")).to_contain_text(f"of {len(nuclei):,} nuclei")


def test_structures_are_corrected_and_names_stay_text(
    page, playwright, serving, he, write_tiff, tmp_path
):
    expect, name = playwright.expect, "<script>"
    markup = "<img src=x onerror=alert(1)>"
    write_tiff(tmp_path / "images" / f"{name}.tif", he.rgb, he.mpp)
    (tmp_path / "images" / f"{markup}.png").write_bytes(b"damaged")
    with serving(tmp_path / "images", out=tmp_path / "out") as url:
        page.goto(url)
        expect(page.locator("#problems")).to_contain_text(markup)
        page.keyboard.press("PageDown")
        expect(page.locator("#name")).to_have_text(f"{name}.tif")
        page.select_option("#job", "segment")
        page.locator("#tau").fill("40")
        expect(page.locator("#banner")).to_contain_text("Preview inside")
        page.click("#run-all")
        expect(page.locator("#made-with")).to_contain_text("tau 40")
        expect(page.locator("#run-problems")).to_contain_text(markup)

        shapes = open_result(tmp_path / "out" / name).polygons[1:]
        a, b, c, d = shapely.get_coordinates(shapely.point_on_surface(shapes[:4])).tolist()
        click(page, "d", d)
        click(page, "m", b, c)
        expect(page.locator("#headline b")).to_have_text(str(len(shapes) - 2))
        left, _, right, _ = shapes[0].bounds
        drag(page, "c", [(left - 3, a[1]), (right + 3, a[1])])
        expect(page.locator("#headline b")).not_to_have_text(str(len(shapes) - 2))
        for key, points in ("k", [b]), ("4", [a]), ("r", [(9, 9), (500, 9), (500, 500), (9, 500)]):
            page.keyboard.press(key)
            page.fill("#given-name", markup)
            page.press("#given-name", "Enter")
            drag(page, key, points)
        for place in ("#tables", "#legend", "#marked", "#labels", "#corrections", "#images"):
            expect(page.locator(place)).to_contain_text(markup)
        assert not page.locator("img").count()
