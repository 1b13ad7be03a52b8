"""The report's pictures: which cases get one, how clear it is, and what lies over it."""

import io
import json
import re
from pathlib import Path
from unittest import mock
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

import eyesets
from browsing import go_to, listed, shown
from cases import drive
from cases.graded import Graded, graded
from cases.palm import figshare
from cases.pictures import photograph, rectangle
from helpers import PUBLIC, built, csv, encode, needs_public, pixels, write, write_tree


def limits(**numbers):
    return mock.patch.multiple("eyesets._report.gallery", **numbers)


def on_stage(page):
    """Return the file of the open case's photograph."""
    return urlopen(page.locator("#stage image").first.get_attribute("href")).read()


def colour_at(page, x, y, size):
    """Return the screen's colour at a pixel of the open photograph."""
    box = page.locator("#stage image").first.bounding_box()
    place = (
        box["x"] + (x + 0.5) * box["width"] / size[0],
        box["y"] + (y + 0.5) * box["height"] / size[1],
    )
    return np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB").getpixel(place))


def grainy(seed, size=(2400, 1600)):
    """Return a photograph with a faint spot of 3 by 3 pixels in its middle."""
    grain = np.random.default_rng(seed).integers(0, 5, (*size[::-1], 1), np.uint8)
    eye = np.array([170, 90, 40], np.uint8) + grain
    eye[size[1] // 2 : size[1] // 2 + 3, size[0] // 2 : size[0] // 2 + 3] -= 14
    return eye


def test_the_scored_cases_of_a_large_build_have_pictures(open_report):
    splits = {f"c{n:04d}": "test" if n % 3 == 0 else "train" for n in range(1560)}
    files = {f"{split}/{id}.jpg": photograph(id, (16, 16)) for id, split in splits.items()}
    sheet = csv([("file_name", "label"), *((id, int(id[1:]) % 2) for id in splits)])
    built("custom", files | {"labels.csv": sheet})
    # Every prediction is right, so no case stands out as a mistake.
    guesses = [(id, int(id[1:]) % 2) for id in splits if splits[id] == "test"]
    entry = write("p.csv", csv([("file_name", "risk"), *guesses]))
    page = open_report("out", "--predictions", entry, "--split", "test")
    assert page.locator("#samples image").count() == len(shown(page)) > 0
    page.get_by_role("link", name="List the 60 without pictures").click()
    assert {splits[id] for id in listed(page)} == {"train"}


def test_of_too_many_scored_cases_the_worst_have_pictures(open_report, screening):
    table = eyesets.table(screening).query("split == 'test'")
    guesses = {
        id: {"label": abs(truth - n / 200)}
        for n, (id, truth) in enumerate(zip(table.image_id, table.label, strict=True))
    }
    with limits(_MOST_PICTURED=30, _MOST_SCORED=60):
        eyesets.report(screening, predictions=guesses, split="test")
    go_to(page := open_report(None), "in=without pictures")
    pictured = set(eyesets.table(screening).image_id) - set(listed(page))
    assert len(pictured) == 60
    assert set(table.image_id[-30:]) < pictured < set(table.image_id)


def test_cases_with_pictures_come_first_if_some_have_none(open_report, screening):
    with limits(_MOST_PICTURED=30):
        page = open_report(screening)
    assert page.locator("#samples image").count() == len(shown(page)) > 10


def test_a_photograph_that_fits_is_shown_as_stored_without_its_metadata(open_report):
    stored = encode(grainy(0), "JPEG", quality=90, comment=b"Madeup", icc_profile=b"Madeup")
    built("custom", {"images/a.jpg": stored, "dataset.toml": b"strip_metadata = false"})
    page = open_report("out")
    tile = urlopen(page.locator("#samples image").get_attribute("href"))
    assert max(Image.open(tile).size) < 1000
    go_to(page, "case=a")
    assert np.array_equal(pixels(on_stage(page)), pixels(stored))
    assert b"Madeup" not in on_stage(page)
    assert page.locator("#clarity").inner_text() == "All 2,400 × 1,600 pixels, as stored."


def test_a_faint_spot_is_as_clear_as_the_limit_allows_and_a_reduction_is_stated(open_report):
    small = {f"images/s{n}.jpg": photograph(str(n), (16, 16)) for n in range(99)}
    spot = rectangle((2400, 1600), (1200, 800, 1203, 803))
    masks = {"spot_masks/a.png": encode(spot, "PNG")}
    built("custom", {"images/a.png": encode(grainy(0), "PNG", compress_level=1)} | small | masks)
    with limits(_PICTURE_BYTES=2_500_000):  # An equal share would be too little for the spot.
        go_to(page := open_report("out"), "case=a")
    green = pixels(on_stage(page))[..., 1]
    assert green.mean() - green[800:803, 1200:1203].mean() == pytest.approx(14, abs=3)
    tint = Image.open(urlopen(page.locator("#stage [data-layer=spot]").get_attribute("href")))
    assert np.array_equal(tint.convert("RGBA").getchannel("A"), spot)
    assert page.locator("#clarity").inner_text().startswith("All 2,400 × 1,600 pixels, compressed")

    with limits(_PICTURE_BYTES=2_000):
        go_to(page := open_report("out"), "case=a")
    height, width, _ = pixels(on_stage(page)).shape
    stated = page.locator("#clarity").inner_text()
    assert stated.startswith(f"Reduced from 2,400 × 1,600 to {width:,} × {height:,} pixels")


@pytest.mark.real
@needs_public
def test_idrids_lesions_are_shown_at_full_size_within_the_limit():
    page = eyesets.report(eyesets.build("idrid-lesions", PUBLIC / "idrid"))
    assert page.read_text("utf-8").count("2,848 pixels, as stored") == 81
    assert page.stat().st_size < 57e6


def test_the_choice_of_masks_and_the_zoom_are_kept(open_report):
    built("palm", figshare())
    go_to(page := open_report("out"), "case=P0002")

    def visible():
        layers = page.locator("#stage [data-layer]:not([hidden])").all()
        return {layer.get_attribute("data-layer") for layer in layers}

    every = visible()
    page.locator("#viewer-layers").get_by_label("disc").uncheck()
    page.keyboard.press("o")
    assert visible() == set()
    page.keyboard.press("o")
    assert visible() == every - {"disc"} != every

    page.mouse.move(300, 300)
    page.mouse.wheel(0, -100)
    expect(page.locator("#zoom")).to_have_text("1.5×")
    page.keyboard.press("+")
    page.mouse.down()
    page.mouse.move(380, 340, steps=120)
    page.mouse.up()
    page.wait_for_timeout(300)  # During a drag, the address follows eight times a second.
    view = page.locator("#stage > svg").get_attribute("viewBox")
    go_to(page, page.evaluate("location.hash.slice(1)"))
    assert page.locator("#stage > svg").get_attribute("viewBox") == view
    assert (visible(), page.locator("#zoom").inner_text()) == (every - {"disc"}, "2.3×")
    page.keyboard.press("ArrowRight")
    assert page.locator("#zoom").inner_text() == "1.0×"


def test_a_disc_point_gives_a_close_up(open_report):
    eyesets.build(Graded, write_tree("source", graded()), out="out")
    go_to(page := open_report("out"), "case=train_eye_002")
    left, top, side, _ = map(float, page.locator("#close-up svg").get_attribute("viewBox").split())
    assert (left + side / 2, top + side / 2) == pytest.approx((55, 18), abs=1)
    assert 10 < side < 20
    assert page.locator("#close-up image").first.is_visible()


@pytest.mark.parametrize(("thickness", "opacity"), [(2, 0.7), (14, 0.3)])
def test_two_observers_agree_in_a_colour_of_its_own(open_report, thickness, opacity):
    size, grey = (200, 200), np.full((200, 200, 3), 128, np.uint8)
    masks = {"first": (20, 50, 120, 50 + thickness), "second": (80, 50, 180, 50 + thickness)}
    files = {f"{name}/a.png": encode(rectangle(size, box), "PNG") for name, box in masks.items()}
    text = 'photographs = "images/{id}.png"\nmasks.one.files = "first/{id}.png"\n'
    text += 'masks.two = { files = "second/{id}.png", observer_of = "one" }'
    built("custom", files | {"images/a.png": encode(grey, "PNG"), "dataset.toml": text.encode()})
    go_to(page := open_report("out"), "case=a")
    swatches = page.locator("#viewer-layers i").evaluate_all(
        "all => all.map((i) => getComputedStyle(i).color)"
    )
    one, two, both = (np.array(ImageColor.getrgb(text)) for text in swatches)

    def colours():
        return np.array([colour_at(page, x, 50 + thickness // 2, size) for x in (50, 100, 150)])

    alone = [128 + (colour - 128) * 0.7 * (thickness == 2) for colour in (one, two)]
    expected = np.array([alone[0], 128 + (both - 128) * opacity, alone[1]])
    assert colours() == pytest.approx(expected, abs=4)
    page.locator("#viewer-layers").get_by_label("two").uncheck()
    assert colours()[1] == pytest.approx(alone[0], abs=4)


def pictures_in(page):
    found = re.findall(r'id="pictures-(\d+)">(.*)</script>', Path(page).read_text("utf-8"))
    return {int(place): text for place, text in found}


def test_a_photograph_decoded_at_half_size_keeps_its_close_up_in_place():
    size, disc = (3301, 3301), (1501, 1001, 1804, 1304)
    eye = Image.fromarray(rectangle(size, disc, 200, 40)).convert("RGB")
    masks = {"disc_masks/a.png": encode(rectangle(size, disc), "PNG")}
    built("custom", {"images/a.jpg": encode(eye, "JPEG")} | masks)
    with limits(_PICTURE_BYTES=12_000):
        pictures = json.loads(pictures_in(eyesets.report("out"))[0])
    x, y, side, _ = pictures["closeUp"]["box"]
    assert side == pytest.approx(2 * 303, abs=2)
    for address, (left, top, across) in (
        (pictures["closeUp"]["picture"], (x, y, side)),
        (pictures["photograph"], (0, 0, 3301)),
    ):
        drawn = Image.open(urlopen(address)).convert("L")
        bright = np.array(drawn.point(lambda grey: 255 * (grey > 120)).getbbox())
        assert bright * across / drawn.width + (left, top) * 2 == pytest.approx(disc, abs=2.5)
    assert drawn.width < 2000


def test_large_pictures_are_shrunk_only_when_the_page_would_exceed_its_limit():
    def page_of(*noisy):
        random = np.random.default_rng(0)
        eyes = (random.integers(0, 1 + 255 * n, (200, 200, 3), np.uint8) for n in noisy)
        files = {f"images/{n}.png": encode(eye, "PNG") for n, eye in enumerate(eyes)}
        folder = eyesets.build("custom", write_tree(f"in{sum(noisy)}", files), out=f"{sum(noisy)}")
        with limits(_PICTURE_BYTES=60_000):
            return {place: len(text) for place, text in pictures_in(eyesets.report(folder)).items()}

    roomy, crowded = page_of(1, 0, 0, 0, 0, 0), page_of(1, 1, 1, 1, 1, 1)
    assert (sorted(roomy), sorted(crowded)) == ([0, 1, 2, 3, 4, 5],) * 2
    assert roomy[0] > 60_000 / 6 + 200 > max(crowded.values())
    fuller = page_of(1, 1, 1, 1, 0, 0)
    # Shrinking one of the four large pictures is enough for the page to fit.
    assert sum(size > 60_000 / 6 for size in fuller.values()) == 3
    assert sum(fuller.values()) <= 60_000


def test_the_page_tints_vessels_and_colours_a_predictions_mistakes(open_report):
    files, size = drive.older_edition((21, 1)), drive.SIZE
    files["test/1st_manual/01_manual1.gif"] = encode(rectangle(size, (10, 8, 12, 30)), "GIF")
    built("drive", files)
    write("vessel/01_test.png", encode(rectangle(size, (11, 0, 13, 30)), "PNG"))
    page = open_report("out", "--predictions", "vessel", "--split", "test")
    page.get_by_label("Search by id").fill("01_test")
    page.keyboard.press("Enter")
    layers = page.locator("#stage image[data-layer=vessel]")
    expect(layers).to_have_count(2)
    truth, guess = (
        Image.open(urlopen(layer.get_attribute("href"))).convert("RGBA") for layer in layers.all()
    )
    assert np.array_equal(truth.getchannel("A"), rectangle(size, (10, 8, 12, 30)))
    assert np.array_equal(guess.getchannel("A"), rectangle(size, (11, 6, 13, 30)))
    assert [guess.getpixel((x, 20))[:3] for x in (11, 12)] == [(255, 255, 255), (255, 43, 214)]
    expect(page.locator("#stage path[data-layer=fov]")).to_have_count(1)
    page.locator("#viewer-layers").get_by_label("prediction").uncheck()
    assert [layer.is_visible() for layer in layers.all()] == [True, False]


def test_the_small_copy_of_a_large_photograph_counts_towards_the_limit():
    stored = encode(Image.fromarray(pixels(photograph("a", (24, 24)))).resize((2400, 1600)), "JPEG")
    built("custom", {"images/a.jpg": stored, "images/b.jpg": stored + b" "})
    limit = 2 * (len(stored) * 4 // 3 + 500)  # Both fit as stored, but not with their small copies.
    with limits(_PICTURE_BYTES=limit):
        both = pictures_in(eyesets.report("out")).values()
    assert all(json.loads(text)["small"] for text in both)
    assert sum(map(len, both)) <= limit
