"""A build uses fingerprints to tell whether its files and downloads are the published data."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from platformdirs import user_cache_path

import eyesets
from cases import idrid, idrid_lesions, stare
from cases.palm import figshare, full_palm
from cases.pictures import photograph, rectangle
from eyesets.builder import Count, Fingerprints
from eyesets.catalogue.chase.builder import Chase
from eyesets.catalogue.hrf.builder import Hrf
from eyesets.catalogue.idrid.builder import Idrid
from eyesets.catalogue.idrid_lesions.builder import IdridLesions
from eyesets.catalogue.stare.builder import Stare
from helpers import cli, encode, loaded, pixels, snapshot, without, write_tree

PUBLISHED = "This is the published data"
FILES = stare.unpacked(stare.WHOLE)
OTHER = encode(pixels(photograph("other", stare.SIZE)), "PPM")


def sha(content):
    return hashlib.sha256(content).hexdigest()[:16]


def of_pixels(array):
    content = np.packbits(array, axis=1) if array.ndim == 2 else array
    return sha(f"{array.shape[1]}x{array.shape[0]}\n".encode() + content.tobytes())


@pytest.fixture(autouse=True)
def drawn_stare_is_on_record(monkeypatch):
    ids = [f"im{number:04d}" for number in stare.WHOLE]
    on_record = Fingerprints(
        photographs={id: of_pixels(pixels(FILES[f"stare-images/{id}.ppm"])) for id in ids},
        masks={
            column: dict.fromkeys(ids, of_pixels(rectangle(stare.SIZE, box)))
            for column, box in (("vessel_mask", stare.AH), ("second_vessel_mask", stare.VK))
        },
    )
    monkeypatch.setattr(Stare, "FINGERPRINTS", on_record)


def test_the_published_data_is_known_however_its_masks_are_saved():
    inverted = encode(rectangle(stare.SIZE, stare.AH, 0, 255), "PNG")
    files = without(FILES, ".ah.") | {f"im{n:04d}.ah.png": inverted for n in stare.WHOLE}
    said = cli("build", "stare", write_tree("s", files))
    assert (said.err, PUBLISHED in said.out) == ("", True)
    assert PUBLISHED in Path("stare/README.md").read_text("utf-8")
    assert PUBLISHED in cli("verify", "stare").out
    assert eyesets.verify("stare").is_published_data
    resized = cli("resize", "stare", "--size", 64, "--out", "small")
    assert (resized.err, PUBLISHED in resized.out) == ("", False)
    assert "The masks of train, test match" in resized.out
    assert cli("verify", "small").err == ""


def test_the_files_that_differ_are_named():
    changed = {
        "stare-images/im0044.ppm": OTHER,
        "labels-ah/im0324.ah.ppm": FILES["labels-vk/im0324.vk.ppm"],
    }
    said = cli("build", "stare", write_tree("s", FILES | changed))
    assert PUBLISHED not in said.out
    for text in (said.err, cli("verify", "stare").err):
        photographs, masks = text.splitlines()
        assert "photographs of train differ" in photographs
        assert photographs.endswith("(1): s: stare-images/im0044.ppm.")
        assert masks.endswith("(1): s: labels-ah/im0324.ah.ppm.")
    assert "im0044.ppm" in Path("stare/README.md").read_text("utf-8")


@pytest.mark.parametrize(("lost", "flags"), [("labels-vk", ()), ("im0003", ("--partial",))])
def test_an_incomplete_copy_is_not_called_the_published_data(lost, flags):
    said = cli("build", "stare", write_tree("s", without(FILES, lost)), *flags).out
    assert PUBLISHED not in said
    assert "The masks of train, test match" in said


def test_of_copies_that_differ_the_published_one_is_used():
    others = {
        "a/im0001.ppm": OTHER,
        "a/im0001.ah.png": encode(rectangle((21, 18), (5, 1, 7, 15)), "PNG"),
    }
    said = cli("build", "stare", write_tree("s", FILES | others))
    assert (said.err, PUBLISHED in said.out) == ("", True)
    assert "im0001.ah.png, im0001.ppm in s: a/ (2 files): not the published file" in said.out


def test_a_lost_or_added_lesion_mask_is_reported(monkeypatch):
    fingerprint = of_pixels(rectangle(idrid_lesions.SIZE, idrid_lesions.BOXES["soft_exudate"][1]))
    masks = {"soft_exudate_mask": dict.fromkeys(["IDRiD_01", "IDRiD_02", "IDRiD_55"], fingerprint)}
    monkeypatch.setattr(IdridLesions, "FINGERPRINTS", Fingerprints(masks=masks))
    said = cli("build", "idrid-lesions", write_tree("s", idrid_lesions.part_a()), "--partial")
    assert "(2): the soft_exudate_mask of IDRiD_02; s: A. Seg" in said.err
    assert said.err.endswith("IDRiD_03_SE.tif.\n")


def test_a_lost_lesion_of_a_published_photograph_is_unknown(monkeypatch):
    photographs = {"IDRiD_02": sha(photograph("IDRiD_02", idrid_lesions.SIZE))}
    masks = {"soft_exudate_mask": {"IDRiD_02": "0" * 16}}
    monkeypatch.setattr(IdridLesions, "FINGERPRINTS", Fingerprints(photographs, masks=masks))
    said = cli("build", "idrid-lesions", write_tree("s", idrid_lesions.part_a()), "--partial")
    assert "unknown: `soft_exudate_mask` of IDRiD_02." in said.err
    flags = [row["has_soft_exudate_mask"] for row in loaded("idrid-lesions").values()]
    assert flags == [True, None, True, True, False]


def test_photographs_that_were_converted_to_png_are_the_published_ones():
    files = {p[:-3] + "png": encode(pixels(content), "PNG") for p, content in FILES.items()}
    assert PUBLISHED in cli("build", "stare", write_tree("s", files)).out


def test_swapped_x_and_y_columns_are_reported(monkeypatch):
    lines = (
        "train_IDRiD_001,11,20,30,11\ntrain_IDRiD_002,12,20,30,11\ntrain_IDRiD_003,13,20,30,11\n"
    )
    monkeypatch.setattr(Idrid, "FINGERPRINTS", Fingerprints(points={"train": sha(lines.encode())}))
    monkeypatch.setattr(Idrid, "COUNTS", (Count("photographs", "image_id", None, (3, 0, 4)),))
    files = idrid.parts()
    assert "The points of train match" in cli("build", "idrid", write_tree("s", files)).out
    swapped = {p: c.replace(b"X- C", b"y- C").replace(b"Y - C", b"X - C") for p, c in files.items()}
    assert "The points of train differ" in cli("build", "idrid", write_tree("t", swapped)).err


@pytest.fixture
def host(monkeypatch):
    """Serve ./host in place of the datasets' real hosts, and yield the requested paths."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    folder = write_tree("host", stare.tars(FILES)).absolute()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for builder in (Stare, Hrf, Chase):
            downloads = builder.ORIGIN if builder is Stare else (builder.ORIGIN,)
            url = f"http://127.0.0.1:{server.server_port}/"
            local = tuple(replace(d, urls=(url + d.file_name,)) for d in downloads)
            monkeypatch.setattr(builder, "ORIGIN", local)
        yield asked
        server.shutdown()


def test_chase_hrf_and_stare_have_the_expected_download_addresses():
    assert [url for d in (Chase.ORIGIN, Hrf.ORIGIN, *Stare.ORIGIN) for url in d.urls] == [
        "https://researchdata.kingston.ac.uk/96/1/CHASEDB1.zip",
        "https://researchinnovation.kingston.ac.uk/files/40659508/CHASEDB1.zip",
        "https://www5.cs.fau.de/fileadmin/research/datasets/fundus-images/all.zip",
        "http://cecas.clemson.edu/~ahoover/stare/probing/stare-images.tar",
        "http://cecas.clemson.edu/~ahoover/stare/probing/labels-ah.tar",
        "http://cecas.clemson.edu/~ahoover/stare/probing/labels-vk.tar",
    ]


@pytest.mark.parametrize("page", [b'{"challenge": 1}', b"<!--" + b" " * 2000 + b"--><html>"])
def test_a_check_for_robots_is_never_kept_and_the_next_address_is_tried(host, monkeypatch, page):
    first, *others = Stare.ORIGIN
    write_tree("host", {"robots": page})
    robots = first.urls[0].replace(first.file_name, "robots")
    monkeypatch.setattr(Stare, "ORIGIN", (replace(first, urls=(robots,)), *others))
    assert "check for robots" in cli("build", "stare", status=1).err
    assert page not in snapshot(user_cache_path("eyesets")).values()
    monkeypatch.setattr(Stare, "ORIGIN", (replace(first, urls=(robots, *first.urls)), *others))
    assert PUBLISHED in cli("build", "stare").out


def test_a_download_is_checked_and_then_reused(host):
    assert "would download stare-images.tar from" in cli("build", "stare", "--dry-run").out
    assert host == []
    for _ in range(2):
        said = cli("build", "stare")
        assert (PUBLISHED in said.out, "Warning" in said.err, len(host)) == (True, False, 3)


@pytest.mark.parametrize(
    ("archives", "cause"),
    [
        (stare.tars(FILES | {"stare-images/im0044.ppm": OTHER}), "stare-images.tar: im0044.ppm.gz"),
        (stare.tars(without(FILES, "im0044")), "The counts differ"),
        ({"labels-vk.tar": b"Moved"}, "not a zip or tar archive"),
        ({"labels-vk.tar": stare.tars(FILES)["labels-ah.tar"]}, "no file at all"),
    ],
    ids=["photograph", "count", "no archive", "another archive"],
)
def test_a_download_that_differs_is_refused_and_fetched_again(host, archives, cause):
    write_tree("host", archives)
    message = cli("build", "stare", status=1).err
    assert cause in message
    assert "in a browser from http://cecas.clemson.edu/" in message
    assert not Path("stare").exists()
    if "im0044" in cause:
        cli("build", "stare", *user_cache_path("eyesets").rglob("unchecked/*.tar"))
        assert np.array_equal(pixels(loaded("stare")["im0044"]["image"]), pixels(OTHER))
    write_tree("host", stare.tars(FILES))
    assert PUBLISHED in cli("build", "stare").out


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("stare", "stare-images.tar labels-ah.tar labels-vk.tar"),
        ("hrf", "all.zip"),
        ("chase", "CHASEDB1.zip"),
    ],
)
def test_a_dead_address_says_how_to_get_the_data_by_hand(host, name, files):
    Path("host/labels-vk.tar").unlink()
    message = cli("build", name, status=1).err
    assert "HTTP 404" in message
    assert message.endswith(f"and run: eyesets build {name} {files}\n")


def test_differing_fingerprints_are_reported_but_stop_no_command(samples):
    source = write_tree("s", figshare(full_palm()))
    for said in (
        cli("build", "palm", source).out,
        cli("verify", "palm").out,
        Path("palm/README.md").read_text("utf-8"),
    ):
        assert "The labels of train match the published ones." in said
        assert "The labels of validation, test differ from the published ones." in said
        assert "photographs on record of train, validation, test differ" in said
    assert "labels of validation, test differ" in cli("publish", "palm", "me/a", "--dry-run").err
    said = cli("verify", samples / "palm")
    assert "published ones" not in said.out + said.err
