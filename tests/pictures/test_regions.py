"""A region mask may fill the frame, so its corners alone do not show its background."""

import pytest

from cases.clinic import DISC, SIZE, areas, build, numbered, png

TOML = 'masks.fov = { files = "fields/{id}.png", region = true%s }'
WHOLE = SIZE[0] * SIZE[1]
MIDDLE = (5, 4, 55, 44)


@pytest.mark.parametrize("other", [png(MIDDLE), png(MIDDLE, 0, 255)], ids=["white", "black"])
def test_a_region_that_is_white_all_over_is_the_whole_picture(other):
    fields = {"0001": png(None, outside=255), "0002": png(None, outside=1), "0003": other}
    said = build(numbered(3) | {f"fields/{id}.png": f for id, f in fields.items()}, toml=TOML % "")
    assert (list(areas("fov_mask").values()), said.err) == ([WHOLE, WHOLE, 50 * 40], "")


def test_a_white_region_with_a_black_spot_stops_until_its_value_is_given():
    files = numbered(1) | {"fields/0001.png": png(DISC, 0, 255)}
    assert "`values = [255]`" in build(files, toml=TOML % "", status=1).err
    build({}, toml=TOML % ", values = [255]")
    assert areas("fov_mask") == {"0001": WHOLE - 20 * 20}
