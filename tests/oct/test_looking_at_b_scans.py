"""The audit and the report on B-scans."""

import io
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageOps

import eyesets
from browsing import opened, shown
from cases.bands import EDGES, HEIGHT, LAYERS, Bands, b_scan, bands, label_map
from helpers import PUBLIC, encode, needs_public, write, write_tree

DESCRIPTION = b'modality = "oct"\nphotographs = "{id}.png"\n'


def speckled(seed):
    """Return a B-scan whose layers and vessels' shadows are the same for every seed."""
    layers = Image.fromarray(240 - label_map()).resize((300, 200))
    speckle = np.random.default_rng(seed).integers(0, 60, (200, 300), np.uint8)
    shadows = np.where(np.arange(300) % 23 < 8, 0, 60).astype(np.uint8)
    return Image.fromarray(np.asarray(layers) // 2 + shadows + speckle)


def test_the_audit_finds_edited_copies_and_not_b_scans_with_the_same_layers():
    scans = {"a": speckled(0), "b": speckled(1), "c": speckled(2), "d": speckled(3)}
    scans |= {"a2": scans["a"].resize((160, 160)), "b2": ImageOps.mirror(scans["b"])}
    files = {f"{id}.png": encode(scan, "PNG") for id, scan in scans.items()}
    source = write_tree("source", files | {"dataset.toml": DESCRIPTION})
    other = write_tree("other", {"x.jpg": encode(scans["d"], "JPEG")})

    found = eyesets.audit(eyesets.build("custom", source, out="out"), against=other)

    assert [(g.ids, g.mirrored) for g in found.groups] == [
        (["a", "a2"], False),
        (["b", "b2"], True),
    ]
    assert [pair.ids for pair in found.near_duplicates if pair.against] == [["d", "x.jpg"]]
    assert "photograph" not in str(found)


def test_alike_b_scans_are_copies_only_across_volumes_and_layers_are_no_overlap():
    files = {}
    for brighter, id in enumerate(("a_0", "a_1", "b_0")):
        files[f"scans/{id}.png"] = encode(b_scan() + brighter, "PNG")
        files[f"maps/{id}.png"] = encode(label_map(), "PNG")

    found = eyesets.audit(eyesets.build(Bands, write_tree("source", files), out="out"))

    assert [pair.ids for pair in found.near_duplicates] == [["a_0", "b_0"], ["a_1", "b_0"]]
    assert found.overlaps == []


@pytest.mark.real
@needs_public
@pytest.mark.parametrize(
    ("folder", "pattern", "groups"),
    [("kermany/OCT2017/test", "*/*-{patient}-*.jpeg", 0), ("tvhl/OCT", "*/{patient}_O*.jpg", 12)],
)
def test_real_b_scans_have_only_their_known_copies(folder, pattern, groups):
    text = f'modality = "oct"\nphotographs = "{pattern}"\npatient = "patient"\n'
    description = write("a.toml", text.encode())
    found = eyesets.audit(
        eyesets.build("custom", PUBLIC / folder, description=description, out="out")
    )
    assert (len(found.groups), found.near_duplicate_count) == (groups, 0)


def colours_at_the_left_edge(page, rows):
    """Return the colours that the open B-scan shows in these rows of its first column."""
    box = page.locator("#stage image").first.bounding_box()
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)
    ys = [round(box["y"] + (row + 0.5) * box["height"] / HEIGHT) for row in rows]
    return screen[ys, round(box["x"]) + 8]


def nearest_in_the_legend(page, colours):
    swatches = page.locator("#viewer-layers i").evaluate_all(
        "all => all.map(i => getComputedStyle(i).backgroundColor)"
    )
    legend = np.array([ImageColor.getrgb(text) for text in swatches[: len(LAYERS)]], float)
    # The grey below a tint changes its brightness, but not its hue.
    legend, colours = (each - each.mean(axis=1, keepdims=True) for each in (legend, colours))
    return np.abs(colours[:, None] - 0.55 * legend).sum(axis=2).argmin(axis=1).tolist()


def test_the_viewer_shows_true_proportions_with_each_layer_and_the_point_in_place(open_report):
    page = open_report(bands())
    page.locator("#samples a").first.click()

    box = page.locator("#stage image").first.bounding_box()
    assert box["width"] / box["height"] == pytest.approx(3, rel=0.01)
    assert page.locator("#scale").inner_text() == "6.00 mm wide and 2.00 mm deep."
    middles = [(top + bottom - 1) / 2 for top, bottom in pairwise(EDGES)]
    assert nearest_in_the_legend(page, colours_at_the_left_edge(page, middles)) == [0, 1, 2, 3, 4]
    cross = page.locator("#stage [data-layer=fovea]").bounding_box()
    assert cross["width"] == pytest.approx(cross["height"], abs=1)
    place = [
        (cross[start] + cross[side] / 2 - box[start]) / box[side]
        for start, side in (("x", "width"), ("y", "height"))
    ]
    assert place == pytest.approx([0.25, 0.75], abs=0.01)
    plots = page.locator("#figures figcaption b").all_inner_texts()
    assert plots == [*(f"{name[:-5]} area" for name in LAYERS), "fovea position"]


def test_a_tall_b_scan_without_a_scale_is_widened(open_report):
    files = {"a.png": encode(b_scan(), "PNG"), "dataset.toml": DESCRIPTION}
    page = open_report(eyesets.build("custom", write_tree("source", files), out="out"))
    page.locator("#samples a").click()

    box = page.locator("#stage image").bounding_box()
    assert box["width"] == pytest.approx(box["height"])
    assert "not known, so it is widened" in page.locator("#scale").inner_text()


def test_predicted_layers_have_their_own_tints_in_place_of_the_true_ones(open_report):
    folder = bands(["a_0"])
    for number, name in enumerate(LAYERS):  # The model has the layers in reverse order.
        mask = (label_map() == 120 - 30 * number).astype(np.uint8) * 255
        write(f"masks/{name[:-5]}/a_0.png", encode(mask, "PNG"))
    page = open_report(folder, "--predictions", "masks")
    page.locator("#samples a").first.click()

    assert nearest_in_the_legend(page, colours_at_the_left_edge(page, [70, 118])) == [4, 0]
    page.locator("#viewer-layers").get_by_label("prediction").uncheck()
    assert nearest_in_the_legend(page, colours_at_the_left_edge(page, [70, 118])) == [0, 4]


def test_the_mean_dice_follows_the_filter(open_report):
    folder = bands(["a_0", "b_0"])
    write("maps/a_0.png", encode(label_map(0), "PNG"))
    write("maps/b_0.png", encode(np.where(label_map(1) == 30, 240, label_map(1)), "PNG"))
    page = open_report(folder, "--predictions", "maps")

    page.get_by_label("Volume id").select_option("b")

    # Four layers are right, and the fifth is missed.
    assert page.locator("tr:has(td:text-is('mean_dice')) .filtered").inner_text() == "0.8000 (n=1)"


def test_a_volume_is_in_order_and_its_other_b_scans_are_one_step_away(open_report):
    class SortedAsText(Bands):
        def cases(self, files):
            return sorted(super().cases(files), key=lambda case: case.id[2:])

    bands(["a_10", "a_2", "a_9", "b_10"])
    page = open_report(eyesets.build(SortedAsText, "out-source", out="text"))
    assert [id for id in shown(page) if id != "b_10"] == ["a_2", "a_9", "a_10"]
    assert shown(page).index("b_10") in (0, 3)

    page.locator("#samples a[data-id=a_2]").click()
    page.locator("#slice").press("End")
    assert opened(page) == ["a_10"]
    page.get_by_role("link", name="volume a").click()
    assert (opened(page), shown(page)) == ([], ["a_2", "a_9", "a_10"])
