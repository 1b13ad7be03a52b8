"""`eyesets.pool`, `eyesets.table`, and folds in groups."""

import datasets
import pandas as pd
import pytest

import eyesets
from cases.gamma import gamma_c
from cases.palm import Palm, baidu_2021, figshare
from helpers import built, python, snapshot, stored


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


IDS = [f"V{n:04d}" for n in range(1, 13)]
PATIENTS = ["a", "a", "b", "b", "c", "c", "d", "d", None, None, "", ""]


@pytest.mark.parametrize(
    "groups",
    [
        "person",
        PATIENTS,
        dict(zip(IDS, PATIENTS, strict=True)),
        pd.Series(PATIENTS, IDS, "string").iloc[::-1],
        [IDS[0:2], IDS[2:4], IDS[4:6], IDS[6:8], ["T0001", "T0002"]],
        pd.Series(IDS[:8]).groupby(PATIENTS[:8]).unique(),
        pd.array([1, 1, 2, 2, 3, 3, 4, 4, None, None, None, None]),
        [("site", patient or id) for id, patient in zip(IDS, PATIENTS, strict=True)],
    ],
    ids=["column", "values", "dict", "series", "lists", "grouped", "nullable", "tuples"],
)
def test_groups_stay_together_and_twins_join_them(groups):
    cases = [Palm(id, n % 2, (1, 1), twin_of="V0002" * (n == 2)) for n, id in enumerate(IDS)]
    built("palm", figshare(cases))
    data = eyesets.load("out", split="validation").add_column("person", PATIENTS)
    held_out = sorted(list(part["image_id"]) for _, part in eyesets.folds(data, 7, groups=groups))
    assert held_out == [IDS[:4], IDS[4:6], IDS[6:8], *([id] for id in IDS[8:])]
    with pytest.raises(eyesets.EyesetsError, match="each of the 12 rows"):
        eyesets.folds(data, groups=PATIENTS[1:])


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_the_table_has_every_scalar_and_keeps_nulls_apart(format):
    rows = built("palm", baidu_2021(), "--format", format)
    frame = eyesets.table("out")
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    assert [record.pop("duplicate_group") for record in records] == [None] * 3 + [
        1,
        None,
        None,
        1,
        None,
    ]
    assert [record.pop("class_name") for record in records][1::3] == ["non-PM", "non-PM", None]
    pictures = ("image", "disc_mask", "atrophy_mask", "detachment_mask")
    assert records == [{k: v for k, v in row.items() if k not in pictures} for row in rows.values()]
    assert (str(frame["pm_label"].dtype), str(frame["has_disc_mask"].dtype)) == ("Int64", "boolean")


def test_the_table_does_not_wait_for_datasets_to_be_imported():
    built("gamma", gamma_c())
    script = "import sys; sys.modules['datasets'] = None; import eyesets\n"
    assert python("-c", f"{script}print(eyesets.table('out').sample_id[0])").out.strip() == "0001"
