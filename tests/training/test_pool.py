"""`eyesets.pool` joins splits of several datasets into one table."""

import io
import shutil

import datasets
import numpy as np
import pytest
from PIL import Image

import eyesets
import eyesets.builder as eb
from helpers import CHECKOUT, csv, snapshot, stored, write_tree


@pytest.fixture
def parts(samples):
    return {
        "palm": eyesets.load(samples / "palm", split="train").shuffle(1, keep_in_memory=True),
        "refuge": eyesets.load(samples / "refuge", split="train"),
        "gamma": eyesets.load(samples / "gamma", split="train", deduplicate=True),
    }


def test_a_pool_keeps_every_value_and_marks_the_rest_unknown(parts, samples):
    before = snapshot(samples)
    rows = stored({"": eyesets.pool(**parts)})
    own = {
        f"{name}/{id}": row
        for name, part in parts.items()
        for id, row in stored({"": part}).items()
    }
    assert list(rows) == list(own)
    for id, row in rows.items():
        expected = {name: value for name, value in own[id].items() if not name.endswith("_id")}
        assert row == dict.fromkeys(row) | expected | {"image_id": id, "dataset": id.split("/")[0]}
    assert snapshot(samples) == before


def test_folds_collate_and_show_take_a_pool(parts):
    joined = eyesets.pool(**parts)
    for _, held_out in eyesets.folds(joined, 2):
        for name, part in parts.items():
            assert list(held_out["dataset"]).count(name) == pytest.approx(len(part) / 2, abs=1)
    rows = [joined[0], joined[len(parts["palm"])], joined[-1]]
    batch = eyesets.collate(rows)
    assert batch["atrophy_mask_valid"].tolist() == [True, False, False]
    assert batch["cup_mask_valid"].tolist() == [False, True, True]
    assert batch["glaucoma_label_valid"].tolist() == [False, True, False]
    assert batch["glaucoma_label"].tolist()[::2] == [-100, -100]
    assert eyesets.show(rows, size=40).size[0] == 3 * 48


def test_a_column_that_means_two_things_is_refused(parts):
    numbered = parts["refuge"].rename_column("glaucoma_label", "grade")
    with pytest.raises(eyesets.EyesetsError, match=r"`grade` is .* Rename"):
        eyesets.pool(gamma=parts["gamma"], refuge=numbered)
    with pytest.raises(eyesets.EyesetsError, match="one split"):
        eyesets.pool(palm=datasets.DatasetDict(train=parts["palm"]))


def patients_of(pooled):
    return dict(zip(pooled["image_id"], pooled["patient_id"], strict=True))


def named(name):
    """Return a third party's builder without a description, whose patients are numbers."""

    class Numbered(eb.FundusBuilder):
        NAME = name
        LICENCE = eb.Licence(hub_id="cc0-1.0", name="CC0 1.0")
        COLUMNS = eb.Schema(
            eb.Column("image_id", "string", "", eb.Role.ID),
            eb.Column("image", "image", "", eb.Role.PHOTOGRAPH),
            eb.Column("patient_id", "string", "", nullable=True),
        )

        def cases(self, files):
            for file in files.find("{id}.png"):
                patient = {"patient_id": {"a": "10", "b": "10", "c": "11"}.get(file.stem)}
                yield eb.CaseFiles(id=file.stem, split="train", photograph=file, values=patient)

    write_tree(f"{name}-files", {f"{id}.png": noise(name + id) for id in "abcde"})
    return Numbered


def noise(seed):
    pixels = np.random.default_rng(list(seed.encode())).integers(256, size=(16, 16, 3))
    Image.fromarray(pixels.astype("uint8")).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def own(name, patients):
    rows = [("file_name", "patient_id", "split")]
    rows += ((f"{id}.png", patient, "train") for id, patient in zip("ab", patients, strict=True))
    files = {f"{id}.png": noise(name + id) for id in "ab"}
    write_tree(f"{name}-files", files | {"metadata.csv": csv(rows)})
    return eyesets.build("custom", f"{name}-files", out=name)


@pytest.mark.parametrize("load", [eyesets.load, datasets.load_dataset])
def test_patients_are_joined_within_a_dataset_and_not_across_datasets(load, caplog):
    # Each folder has the other dataset's name.
    eyesets.build(named("north"), "north-files", out="south")
    eyesets.build(named("south"), "south-files", out="north", format="parquet")
    eyesets.resize("south", size=8, crop="none", out="small")
    own("clinic", ["10", "P07"]), own("ward", ["P07", "P08"])
    north, south, small, clinic, ward = (
        load(f"./{folder}", split="train")
        for folder in ("south", "north", "small", "clinic", "ward")
    )
    caplog.clear()
    pooled = eyesets.pool(
        one=north.select([3, 0]),
        two=small.filter(lambda id: id in "bce", input_columns="image_id"),
        three=south.select([0, 3]).map(lambda _: {"site": 1}).rename_column("site", "place"),
        clinic=clinic,
        ward=ward,
    )
    assert patients_of(pooled) == {
        "one/a": "north/10",
        "two/b": "north/10",
        "two/c": "north/11",
        "three/a": "south/10",
        "clinic/a": "10",
        "clinic/b": "P07",
        "ward/a": "P07",
        "ward/b": "P08",
        **dict.fromkeys(["one/d", "two/e", "three/d"]),
    }
    groups = [sorted(part["image_id"]) for _, part in eyesets.folds(pooled, 9)]
    assert sorted(g for g in groups if g[1:]) == [["clinic/b", "ward/a"], ["one/a", "two/b"]]
    assert not caplog.text


def test_a_builders_own_rows_are_the_patients_of_its_builds():
    builder = named("north")("north-files")
    builder.download_and_prepare()
    pooled = eyesets.pool(rows=builder.as_dataset(split="train"))
    assert patients_of(pooled)["rows/a"] == "north/10"


def test_patients_of_unknown_origin_stay_with_all_who_have_their_id(caplog):
    north, south = (
        eyesets.load(eyesets.build(named(name), f"{name}-files"), split="train")
        for name in ("north", "south")
    )
    bare = datasets.Dataset.from_dict(north.with_format("arrow")[:1].to_pydict(), north.features)
    mixed = datasets.concatenate_datasets([north.select([0]), south.select([1])])
    for unknown in (bare, mixed):
        caplog.clear()
        found = patients_of(eyesets.pool(lost=unknown, n=north, s=south))
        assert [found[id] for id in ("lost/a", "n/b", "s/b")] == ["10"] * 3
        assert (found["n/c"], found["s/c"]) == ("north/11", "south/11")
        assert "behind lost is not known" in caplog.text


def test_earlier_builds_keep_their_patients_together(built_sample, caplog):
    for name in ("format-3/chase", "format-3/custom", "format-2/custom"):
        shutil.copytree(CHECKOUT / "tests/released" / name, name)
    new = eyesets.load(built_sample("chase"), split="train").select([0])
    for load, patient in ((eyesets.load, "chase/01"), (datasets.load_dataset, "01")):
        old = load("./format-3/chase", split="train").select([0])
        assert list(eyesets.pool(old=old, new=new)["patient_id"]) == [patient] * 2
        caplog.clear()
        for folder in ("./format-2/custom", "./format-3/custom"):
            mine = load(folder, split="train").select([0])
            pooled = eyesets.pool(mine=mine, new=new)
            assert list(pooled["patient_id"]) == [mine[0]["patient_id"], "chase/01"]
        assert not caplog.text


@pytest.mark.parametrize("size", [None, 16])
def test_the_retinopathy_datasets_pool_with_no_mapping(size, built_sample, caplog):
    parts = {}
    for name in ("aptos", "eyepacs", "messidor2", "ddr", "deepdrid", "idrid"):
        folder = built_sample(name)
        folder = eyesets.resize(folder, size=size, out=name) if size else folder
        parts[name] = eyesets.load(folder, split="all")
    caplog.clear()
    pooled = eyesets.pool(**parts)
    grades = [grade for part in parts.values() for grade in part["dr_grade"]]
    assert set(grades) == {None, 0, 1, 2, 3, 4}
    assert pooled.features["dr_grade"].names == ["0", "1", "2", "3", "4"]

    def mirror(image, masks, keypoints):
        points = [(image.shape[1] - 1 - x, y) for x, y in keypoints]
        return {"image": image[:, ::-1], "masks": masks, "keypoints": points}

    batch = eyesets.collate(pooled.with_transform(eyesets.augment(mirror))[:])
    assert batch["dr_grade"].tolist() == [-100 if grade is None else grade for grade in grades]
    assert batch["fovea_valid"].tolist() == [name == "idrid" for name in pooled["dataset"]]
    patients = [set(part["patient_id"]) - {None} for _, part in eyesets.folds(pooled, 2)]
    assert patients[0].isdisjoint(patients[1])
    assert patients[0] | patients[1] == {
        f"{name}/{patient}"
        for name in ("eyepacs", "messidor2", "deepdrid")
        for patient in parts[name]["patient_id"]
    }
    assert not caplog.text


@pytest.mark.parametrize("name", ["eyepacs", "messidor2", "idrid"])
def test_a_pools_ids_lead_to_score(name, built_sample):
    pooled = eyesets.pool(mine=eyesets.load(built_sample(name), split="test"))
    truth = zip(pooled["image_id"], pooled["dr_grade"], strict=True)
    guesses = {id: {"dr_grade": grade or 0} for id, grade in truth}
    scores = eyesets.score(built_sample(name), guesses, split="test")
    assert {e.value for metric, e in scores.metrics.items() if "accuracy" in metric} == {1}


def test_two_copies_of_one_dataset_keep_each_case_in_one_fold(built_sample):
    original = built_sample("ddr")
    small = eyesets.resize(original, size=16, out="small")
    parts = {"a": eyesets.load(original, split="train"), "b": eyesets.load(small, split="train")}
    pooled = eyesets.pool(**parts).filter(bool, input_columns="image_id")
    for seed in range(3):
        for fit, held in eyesets.folds(pooled, 3, seed=seed):
            assert not {id[2:] for id in fit["image_id"]} & {id[2:] for id in held["image_id"]}
