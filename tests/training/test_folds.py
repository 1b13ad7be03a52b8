"""`eyesets.folds` gives stratified, repeatable folds that keep copies and groups together."""

import pandas as pd
import pytest

import eyesets
from cases.palm import Palm, baidu_2021, figshare
from helpers import built, places


def ids(pairs):
    return [sorted(validation["image_id"]) for _, validation in pairs]


def test_folds_are_stratified_keep_twins_together_and_never_change():
    cases = [
        Palm(f"V{n:04d}", int(n > 20), (1, 1), twin_of=f"V{n - 1:04d}" * (n % 7 == 0))
        for n in range(1, 31)
    ]
    built("palm", figshare(cases))
    data = eyesets.load("out", split="validation")
    pairs = eyesets.folds(data)
    for train, validation in pairs:
        assert sorted([*train["image_id"], *validation["image_id"]]) == [case.id for case in cases]
        assert sorted(validation["pm_label"]) == [0, 0, 0, 0, 1, 1]
        assert all(
            (c.id in validation["image_id"]) == (c.twin_of in validation["image_id"])
            for c in cases
            if c.twin_of
        )
    assert sorted(id for fold in ids(pairs) for id in fold) == [case.id for case in cases]
    assert ids(eyesets.folds(data.shuffle(1))) == ids(pairs) != ids(eyesets.folds(data, seed=1))
    assert ids(
        eyesets.folds(eyesets.load(eyesets.resize("out", size=8, out="s"))["validation"])
    ) == ids(pairs)
    # People publish their seeds, so this assignment may never change.
    assert ids(pairs)[0] == ["V0012", "V0013", "V0014", "V0018", "V0023", "V0030"]


def test_folds_need_labels_and_enough_rows():
    built("palm", baidu_2021())
    data = eyesets.load("out")
    with pytest.raises(eyesets.EyesetsError, match="T0001, T0002") as error:
        eyesets.folds(data["test"], k=2)
    assert places(error.value) == {"no-value": "`pm_label`"}
    with pytest.raises(eyesets.EyesetsError, match="not 5"):
        eyesets.folds(data["train"])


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
def test_a_group_stays_in_one_fold_with_the_copies_of_its_photographs(groups):
    cases = [Palm(id, n % 2, (1, 1), twin_of="V0002" * (n == 2)) for n, id in enumerate(IDS)]
    built("palm", figshare(cases))
    data = eyesets.load("out", split="validation").add_column("person", PATIENTS)
    held_out = sorted(list(part["image_id"]) for _, part in eyesets.folds(data, 7, groups=groups))
    assert held_out == [IDS[:4], IDS[4:6], IDS[6:8], *([id] for id in IDS[8:])]
    with pytest.raises(eyesets.EyesetsError, match="each of the 12 rows"):
        eyesets.folds(data, groups=PATIENTS[1:])
