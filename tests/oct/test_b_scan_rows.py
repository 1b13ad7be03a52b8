"""B-scans as rows, from a description with `modality = "oct"`."""

import numpy as np
from PIL import Image

import eyesets
from cases import volumes
from helpers import built, faults


def test_b_scans_load_as_they_are_stored_and_batch_like_photographs(tmp_path):
    greys = np.random.default_rng(0).integers(0, 256, (2, 24, 40), dtype=np.uint8)
    (source := tmp_path / "scans").mkdir()
    for name, scan in zip("ab", greys, strict=True):
        Image.fromarray(scan).save(source / f"{name}.png")
    (source / "dataset.toml").write_text('modality = "oct"\nphotographs = "{id}.png"\n')

    rows = eyesets.load(eyesets.build("custom", source, out=tmp_path / "out"), split="test")

    assert np.array_equal([np.asarray(row["image"]) for row in rows], greys)
    batch = np.asarray(eyesets.collate(rows[:2])["image"])
    assert np.array_equal(batch, np.repeat(greys[:, None], 3, axis=1))
    assert rows.info.description.startswith("OCT B-scans")


def test_a_b_scan_with_few_greys_is_no_mask_but_a_label_map_is():
    scan = volumes.speckle("a", shape=(1, 80, 64))[0] // 64 * 60
    assert list(built("custom", volumes.alone("{id}.png", {"a.png": volumes.png(scan)}))) == ["a"]
    layers = {"b.png": volumes.png(np.sort(scan, axis=0))}
    assert faults("custom", volumes.alone("{id}.png", layers)) == {
        "looks-like-a-mask": "source: b.png"
    }
