"""`resize` and `audit` find the retina's circle, whatever lies around it or darkens it."""

import io

import numpy as np
import pytest
from PIL import Image

import eyesets
from helpers import encode, loaded, write_tree

WIDTH, HEIGHT, MIDDLE, RADIUS = 1072, 712, (496, 356), 426
Y, X = np.mgrid[:HEIGHT, :WIDTH] + 0.5
DISTANCE = np.hypot(X - MIDDLE[0], Y - MIDDLE[1])
HALO = np.clip(14 - (DISTANCE - RADIUS) / 12, 0, None)
RETINAS = {
    "a fading glow": (120, HALO),
    "a glow with an edge of its own": (120, 7 * (DISTANCE < 505)),
    "a glow on one side": (120, HALO * (X > 500)),
    "a glow around a dark retina": (30, HALO / 2),
    "a grey frame": (120, 25),
    "a white frame": (120, 255),
    "a frame that is brighter than part of the retina": (np.where(X < 250, 60, 190), 128),
    "a rim that fades to almost black": (6 + 140 * np.exp(-((DISTANCE / 200) ** 2)), 0),
    "a shadow with a straight edge": (np.where(X < 330, 8, 120), 0),
    "a shadow like a crescent": (np.where(np.hypot(X - 596, Y - 356) > RADIUS, 8, 120), 0),
    "a shadow opposite a glow": (np.clip((X - 70) / 3, 7, 120), HALO * (X > 500)),
    "a dark retina with a large round lesion": (np.where(DISTANCE < 260, 220, 9), 0),
}


@pytest.mark.parametrize("name", RETINAS)
def test_the_crop_is_the_retinas_square(name):
    greys = np.where(DISTANCE < RADIUS, *RETINAS[name]).astype(np.uint8)
    source = write_tree("in", {"a.jpg": encode(np.dstack([greys] * 3), "JPEG", quality=95)})
    row = loaded(eyesets.resize(eyesets.build("custom", source), size=256, out="small"))["a"]
    assert 2 * RADIUS <= row["crop_size"] <= 2 * RADIUS + 14
    middle = [row[f"crop_{axis}"] + row["crop_size"] / 2 for axis in "xy"]
    assert middle == pytest.approx(MIDDLE, abs=3)


def test_the_audit_matches_a_glowing_photograph_with_its_clean_and_padded_copies(built_sample):
    drawn = Image.open(io.BytesIO(loaded(built_sample("palm"))["V0001"]["image"]))
    retina = Image.new("RGB", (WIDTH, HEIGHT))
    retina.paste(drawn.resize((900, 900)), (MIDDLE[0] - 450, MIDDLE[1] - 450))
    clean, glowing = (
        np.where(DISTANCE[..., None] < RADIUS, retina, frame).astype(np.uint8)
        for frame in (0, HALO[..., None])
    )
    built = eyesets.build("custom", write_tree("in", {"a.png": encode(glowing, "PNG")}))
    others = write_tree("clean", {"b.png": encode(clean, "PNG")})
    for other in (others, eyesets.resize(built, size=512, out="small")):
        (pair,) = eyesets.audit(built, against=other).near_duplicates
        assert pair.similarity > 0.9


@pytest.mark.parametrize("brightness", [0.25, 1])
def test_a_close_up_without_a_frame_is_kept_whole(brightness):
    light = brightness * (0.5 + 0.5 * np.exp(-((np.hypot(X - 700, Y - 300) / 300) ** 2)))
    colours = (light[..., None] * (230, 130, 60)).astype(np.uint8)
    built = eyesets.build("custom", write_tree("in", {"a.png": encode(colours, "PNG")}))
    row = loaded(eyesets.resize(built, size=64, out="small"))["a"]
    assert (row["crop_x"], row["crop_size"]) == (0, WIDTH)
