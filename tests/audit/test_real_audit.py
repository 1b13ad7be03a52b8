"""`eyesets audit` finds the copies among real photographs, and pairs no different eyes."""

import pytest
from PIL import Image, ImageOps

import eyesets
from helpers import encode, loaded, write, write_tree, zipped
from real_files import REAL, needs_real, real_build

pytestmark = [pytest.mark.real, needs_real]


@pytest.mark.parametrize(
    ("name", "twins"), [("palm", ["P0102", "T0001"]), ("gamma", ["0039", "0077"])]
)
def test_the_audit_finds_every_copy_and_nothing_else(tmp_path_factory, name, twins):
    folder, copies = real_build(name, tmp_path_factory), {}
    # REFUGE is left out, because its photographs have the same names as PALM's.
    for path in REAL.glob("[pg]*/photographs/*.jpg"):
        picture = Image.open(path)
        picture.thumbnail((512, 512))
        copies[path.name] = encode(picture, "JPEG", quality=70)
    found = eyesets.audit(folder, against=write("copies.zip", zipped(copies)))
    (group,) = found.duplicates
    assert group.ids == twins
    assert name == "gamma" or round(found.point_distances[0]["fovea"]) == 35
    expected = {(id, f"{id}.jpg") for id in loaded(folder)} | {
        (a, f"{b}.jpg") for a in twins for b in twins
    }
    assert {tuple(pair.ids) for pair in found.near_duplicates} == {
        p for p in expected if p[1] in copies
    }


def test_every_mirrored_copy_is_found_and_no_false_pair():
    files = {}
    for path in REAL.glob("*/photographs/*.jpg"):
        picture, name = ImageOps.mirror(Image.open(path)), f"{path.parts[-3]} {path.stem}"
        picture.thumbnail((512, 512))
        files[f"train/{name}.jpg"] = path.read_bytes()
        files[f"test/{name} mirrored.jpg"] = encode(picture, "JPEG", quality=70)
    found = eyesets.audit(eyesets.build("custom", write_tree("all", files)))
    assert found.verdict.test_in_train == found.verdict.test_cases == 53
    assert all(group.mirrored for group in found.groups)
    assert [g.ids[:2] for g in found.groups if len(g.ids) > 2] == [["gamma 0039", "gamma 0077"]]
    assert len(found.groups) == 52
