"""`eyesets.table` returns a build's values, without its pictures, as a DataFrame."""

import pytest

import eyesets
from cases.gamma import gamma_c
from cases.palm import baidu_2021
from helpers import built, python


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
