"""GAMMA builds to the same rows from each of its distributions, and faulty files are refused."""

import os
import sys
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pytest

import eyesets
from cases.gamma import (
    GAMMA,
    Gamma,
    gamma_a,
    gamma_b,
    gamma_c,
    gamma_d,
    gamma_e,
    grading_task,
    training_data,
)
from cases.pictures import photograph, rectangle
from gamma.builder import Gamma as GammaBuilder
from helpers import (
    built,
    cli,
    encode,
    faults,
    loaded,
    pixels,
    python,
    snapshot,
    tarred,
    under,
    without,
    write,
    write_tree,
    xlsx,
)

CASE = "multi-modality_images/0002"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 264000\n"
GRADE, FOVEA = {"grade"}, {"fovea_x", "fovea_y", "fovea_visible"}
MASKS = {
    "disc_mask",
    "cup_mask",
    "has_disc_mask",
    "has_cup_mask",
    "disc_fraction",
    "cup_fraction",
    "vcdr",
}
ALL = GRADE | FOVEA | MASKS


def test_rows_hold_the_known_values():
    rows = built("gamma", gamma_e())
    assert [row["split"] for row in rows.values()] == ["train"] * 3 + ["validation"] * 2 + ["test"]
    for case in GAMMA:
        row, area = rows[case.id], case.size[0] * case.size[1]
        assert (row["image"], row["oct"]) == (case.jpeg, case.scans)
        assert (row["grade"], row["mean_deviation"]) == (case.grade, case.deviation)
        assert (row["fovea_x"], row["fovea_y"], row["fovea_visible"]) == (
            *case.fovea,
            case.id != "0002",
        )
        assert np.array_equal(pixels(row["disc_mask"]), rectangle(case.size, case.disc))
        assert np.array_equal(pixels(row["cup_mask"]), rectangle(case.size, case.cup))
        assert row["disc_fraction"] == pytest.approx(400 / area)
        assert row["vcdr"] == pytest.approx([0.2, 0.4, 0.6][case.grade])
    assert loaded("out", "fundus") == {
        id: {k: v for k, v in row.items() if k != "oct"} for id, row in rows.items()
    }


@pytest.mark.parametrize(
    ("pack", "has"),
    [
        (gamma_a, {"train": ALL, "validation": set()}),
        (gamma_b, {"train": ALL, "validation": set()}),
        (gamma_c, {"train": ALL, "validation": ALL, "test": ALL}),
        (gamma_d, {"train": GRADE | FOVEA, "validation": set()}),
    ],
)
def test_every_distribution_gives_the_same_values(pack, has):
    reference = built("gamma", gamma_e())
    cli("build", "gamma", write_tree("other", pack()), "--partial")
    assert loaded("gamma") == {
        id: row | dict.fromkeys(ALL - has[row["split"]] | {"mean_deviation"})
        for id, row in reference.items()
        if row["split"] in has
    }
    cli("verify", "gamma")


def test_sources_merge_in_any_order_and_either_part_of_a_split_tar_may_be_named():
    first, second, task2, task3 = (write(name, content) for name, content in gamma_b().items())
    orders = [(first, task2, task3), (task3, second, task2), (second, task2, first, task3)]
    folders = [
        eyesets.build("gamma", *order, partial=True, out=f"o{n}") for n, order in enumerate(orders)
    ]
    assert snapshot(folders[0]) == snapshot(folders[1]) == snapshot(folders[2])
    merged = loaded(
        eyesets.build("gamma", first, task2, task3, write_tree("e", gamma_e()), partial=True)
    )
    assert merged == loaded(eyesets.build("gamma", "e", partial=True, out="alone"))


@pytest.mark.skipif(sys.platform != "linux", reason="counts bytes in /proc")
def test_a_compressed_tar_is_read_only_once():
    def bytes_read():
        return int(Path("/proc/self/io").read_text("utf-8").split()[1])

    eyesets.build("gamma", write("warm.tgz", tarred(grading_task(), "gz")), partial=True)
    ballast = {"a.raw": os.urandom(10_000_000)}
    archive = write("task1.tar.gz", tarred(ballast | grading_task() | under("b", ballast), "gz"))
    before = bytes_read()
    eyesets.build("gamma", archive, partial=True)
    assert bytes_read() - before < 1.2 * archive.stat().st_size


def test_the_fundus_tasks_alone_give_only_the_fundus_config():
    assert "oct" not in built("gamma", without(gamma_b(), "task1"))["0001"]
    assert datasets.get_dataset_config_names("./out") == ["fundus"]
    assert loaded("out", "fundus")["0001"]["grade"] is None
    cli("verify", "out")


def test_whole_splits_need_no_flag_and_a_missing_case_does():
    grades = [0] * 50 + [1] * 26 + [2] * 24
    cases = [Gamma(f"{n:04d}", grades[(n - 1) % 100], slices=1) for n in range(1, 201)]
    summary = cli("build", "gamma", write_tree("whole", gamma_a(cases))).out
    assert "not in source" in summary
    assert "Partial" not in summary
    assert "99" in cli("build", "gamma", write_tree("short", gamma_a(cases[:-1])), status=1).err
    no_volume = write_tree("hollow", without(training_data(cases), "0007/0007/"))
    assert "none for 0007" in cli("build", "gamma", no_volume, status=1).err


def test_no_source_explains_registration():
    assert "gamma.grand-challenge.org" in cli("build", "gamma", status=1).err


def one_hot(*cells):
    return xlsx(
        [("data", "non", "early", "mid_advanced"), (1, 1, 0, 0), (2, *cells), (10, 0, 0, 1)]
    )


FAULTS = {
    "gap": (f"{CASE}/0002/5_image.jpg", None, "scan-missing"),
    "no first scan": (f"{CASE}/0002/0_image.jpg", None, "scan-missing"),
    "cut-off scan": (
        f"{CASE}/0002/3_image.jpg",
        GAMMA[1].scans[3][:-2],
        "cut-off",
    ),
    "odd scan": (f"{CASE}/0002/0_image.jpg", photograph("odd", (9, 9)), "scan-size"),
    "LFS scan": (f"{CASE}/0002/3_image.jpg", LFS_POINTER, "lfs-pointer"),
    "LFS photograph": (f"{CASE}/0002.jpg", LFS_POINTER, "lfs-pointer"),
    "two hot": ("glaucoma_grading_training_GT.xlsx", one_hot(1, 1, 0), "bad-value"),
    "none hot": ("glaucoma_grading_training_GT.xlsx", one_hot(0, 0, 0), "bad-value"),
    "empty cell": ("glaucoma_grading_training_GT.xlsx", one_hot(None, 1, 0), "bad-value"),
    "disagreement": ("glaucoma_grading_training_GT (1).xlsx", one_hot(0, 0, 1), "rows-differ"),
    "inverted": ("Disc_Cup_Mask/0002.png", encode(255 - GAMMA[1].levels, "PNG"), "mask-values"),
    "binary": (
        "Disc_Cup_Mask/0002.png",
        encode(GAMMA[1].levels // 255 * 255, "PNG"),
        "mask-levels",
    ),
    "resized copy": ("fundus color images/0002.jpg", photograph("0002", (30, 20)), "copies-differ"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_sample(fault):
    path, content, code = FAULTS[fault]
    files = without(training_data(), path) | ({path: content} if content else {})
    (problem,) = cli("build", "gamma", write_tree("source", files), "--partial", status=1).problems
    assert (problem.code, problem.ids) == (code, ("0002",))
    assert Path(path).parent.as_posix().strip(".") in str(problem)
    assert list(built("gamma", files, "--skip-invalid")) == ["0001", "0010"]


def test_a_case_with_only_an_mhd_volume_is_named():
    files = without(training_data(), "0002/0002/") | {
        f"{CASE}/0002_Sequence/0002_Sequence_OCT.mhd": b"?"
    }
    assert faults("gamma", files) == {"refused": f"source: {CASE}/0002.jpg"}


@pytest.mark.parametrize("lost", ["tar.gz.00", "tar.gz.01"])
def test_a_missing_part_is_named(lost):
    source = write_tree("s", without(gamma_b(), lost))
    (problem,) = cli("build", "gamma", source, "--partial", status=1).problems
    assert problem.place == "s: task1_gamma_grading.tar.gz"
    assert f"task1_gamma_grading.{lost}" in problem.cause + problem.remedy


def test_the_copy_beside_the_oct_wins_with_a_warning():
    files = training_data() | {"fundus color images/0002.jpg": photograph("resaved", (60, 40))}
    assert (
        "beside the OCT is kept: 0002"
        in cli("build", "gamma", write_tree("s", files), "--partial").err
    )
    assert loaded("gamma")["0002"]["image"] == GAMMA[1].jpeg


def test_unknown_files_are_counted_but_overlays_licences_and_junk_are_not():
    files = training_data() | {
        "LICENSE.txt": b"x",
        "Thumbs.db": b"x",
        "notes.txt": b"x",
        "a.bin": b"x",
    }
    assert "Passed over 2 files" in cli("build", "gamma", write_tree("s", files), "--partial").out


def test_a_contradicting_mean_deviation_is_a_warning():
    files = gamma_e()
    files["labels/grades.csv"] = files["labels/grades.csv"].replace(
        b"0002,Early,-3.25", b"0002,Early,-9"
    )
    assert (
        "contradicts the grade; both are kept: 0002."
        in cli("build", "gamma", write_tree("s", files), "--partial").err
    )


def test_a_lost_cup_file_is_never_read_as_no_cup():
    place = "source: images/fundus/sample_0002_fundus.jpg"
    assert faults("gamma", without(gamma_e(), "0002_oc")) == {"no-mask": place}
    folder = eyesets.build("gamma", write_tree("s", without(gamma_e(), "_oc.png")), partial=True)
    row = loaded(folder)["0002"]
    assert (row["has_disc_mask"], row["has_cup_mask"], row["vcdr"]) == (True, None, None)
    cli("verify", folder)


def test_the_word_none_is_no_grade():
    files = gamma_e()
    files["labels/grades.csv"] = files["labels/grades.csv"].replace(
        b"0201,Progressive", b"0201,None"
    )
    assert built("gamma", files)["0201"]["grade"] is None


def test_a_short_volume_is_recorded_in_the_card():
    built("gamma", without(training_data(), "0002/11_image"))
    assert "11 B-scans of 16x32, not the usual 256 of 512x992: 0002." in Path(
        "out/README.md"
    ).read_text("utf-8")


def test_vcdr_counts_pixels_in_a_column_and_not_the_extent():
    levels = GAMMA[0].levels.copy()
    levels[25:27, 12] = 0
    assert built("gamma", training_data() | {"Disc_Cup_Mask/0001.png": encode(levels, "PNG")})[
        "0001"
    ]["vcdr"] == pytest.approx(4 / 20)


def test_the_stock_fundus_config_reads_no_b_scan():
    source = write_tree("s", training_data() | {f"{CASE}/0002/3_image.jpg": LFS_POINTER})
    builder = GammaBuilder(source, partial=True, config_name="fundus")
    builder.download_and_prepare()
    assert builder.as_dataset(split="train")["grade"][:] == [0, 1, 2]


def test_large_volumes_go_in_small_shards_of_which_a_new_case_changes_few():
    """Single volumes in succession overflow `load_dataset`, and three make streaming slow."""
    files = training_data([Gamma(f"{n:04d}", 0, slices=1) for n in range(21, 41)])
    files |= {name: data + bytes(8_000_000) for name, data in files.items() if "_image." in name}
    found = []
    for tree in ({name: data for name, data in files.items() if "0022" not in name}, files):
        folder = eyesets.build("gamma", write_tree("s", tree), partial=True, skip_invalid=True)
        shards = map(pa.ipc.open_stream, sorted(folder.glob("data/*/default/*")))
        found.append([tuple(shard.read_all()["sample_id"].to_pylist()) for shard in shards])
    sizes = "".join(str(len(ids)) for ids in found[1])
    assert (set(sizes), "11" in sizes[:-1]) == ({"1", "2"}, False)
    assert len(set(found[1]) - set(found[0])) <= 3
    rows = datasets.load_dataset("./gamma", split="train")
    assert rows["sample_id"][:] == [f"{n:04d}" for n in range(21, 41)]
    assert GammaBuilder.DEFAULT_WRITER_BATCH_SIZE == 2


@pytest.mark.large
@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_plain_loading_opens_more_than_2_gib(format):
    scan = write("scan.jpg", GAMMA[0].scans[0].ljust(264_000, b"\1"))
    source = write_tree("s", training_data([Gamma(f"{n:04d}", 0, slices=0) for n in range(1, 41)]))
    for case in source.glob("multi-modality_images/*"):
        (case / case.name).mkdir()
        for number in range(256):
            (case / case.name / f"{number}_image.jpg").hardlink_to(scan)
    eyesets.build("gamma", source, partial=True, format=format)
    script = (
        "import datasets, re; data = datasets.load_dataset('./gamma', split='train')\n"
        "print(len(data), len(data[39]['oct']), data.data.nbytes)\n"
        "print(re.search(r'VmHWM:\\s+(\\d+)', open('/proc/self/status').read())[1])"
    )
    rows, scans, size, kilobytes = map(int, python("-c", script).out.split())
    assert (rows, scans) == (40, 256)
    assert size > 2**31
    assert kilobytes * 1024 < 1.5e9
