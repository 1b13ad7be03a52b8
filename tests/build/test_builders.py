"""A builder can be subclassed, and a wrong declaration or value is refused."""

from dataclasses import replace

import pytest
from PIL import Image

import eyesets
from cases.palm import figshare, full_palm
from eyesets.builder import Column, Count, Ids, Role, Schema
from helpers import cli, loaded, pixels, write_tree
from palm.builder import Palm


def build(builder, files=None, **options):
    source = write_tree("source", files or figshare())
    return loaded(eyesets.build(builder, source, **{"partial": not files} | options))


def test_an_overridden_method_changes_the_shards():
    class Green(Palm):
        COLUMNS = Schema(*Palm.COLUMNS, Column("position", "uint8", "In its split"))

        def complete_case(self, case):
            super().complete_case(case)
            case.values["position"] = 0
            if case.id == "N0001":
                del case.masks["disc_mask"]

        def _generate_examples(self, split):
            for position, (id, row) in enumerate(super()._generate_examples(split)):
                yield id, row | {"position": position, "image": Image.new("RGB", (61, 48), "lime")}

    rows = build(Green)
    assert [row["position"] for row in rows.values()] == [0, 1, 2, 3, 0, 1, 0, 1]
    assert pixels(rows["T0001"]["image"])[0, 0].tolist() == [0, 255, 0]
    assert [rows[id]["has_disc_mask"] for id in ("H0001", "N0001", "P0001")] == [True, None, False]
    cli("verify", "palm")


def test_leaving_rows_out_makes_a_build_partial():
    class Fewer(Palm):
        def _generate_examples(self, split):
            return ((id, row) for id, row in super()._generate_examples(split) if row["pm_label"])

    assert len(build(Fewer, figshare(full_palm()))) == 213 + 211 + 213
    cli("verify", "palm")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"pm_lable": 1}, "`pm_lable` is not a column"),
        ({"pm_label": 0.9}, "`pm_label` is 0.9"),
        ({"pm_label": 2}, "`pm_label` is 2"),
        ({"id_prefix": None}, "not nullable"),
        ({"device": 1}, "`device` is 1"),
    ],
)
@pytest.mark.parametrize("method", ["complete_case", "_generate_examples"])
def test_a_wrong_value_is_never_coerced_or_dropped(change, words, method):
    def complete_case(self, case):
        Palm.complete_case(self, case)
        case.values |= change

    def _generate_examples(self, split):
        return ((id, row | change) for id, row in Palm._generate_examples(self, split))

    with pytest.raises(eyesets.EyesetsError, match=words):
        build(type("Wrong", (Palm,), {method: locals()[method]}))


def with_column(*arguments, **options):
    return {"COLUMNS": Schema(*Palm.COLUMNS, Column(*arguments, **options))}


def with_release(**changes):
    return {"RELEASES": (replace(Palm.RELEASES[0], **changes),)}


WRONG = {
    "COUNTS has `label`": lambda: {"COUNTS": (Count("ill", "label", 1, (1, 1, 1)),)},
    "COUNTS must be a tuple": lambda: {"COUNTS": Count("ill", "pm_label", 1, (1, 1, 1))},
    "'ill' needs three numbers": lambda: {"COUNTS": (Count("ill", "pm_label", 1, (1, 1)),)},
    "COUNTS may be meant": lambda: {"COUNT": ()},
    "the split `val`": lambda: {"IDS": Ids({"V0001": "val"})},
    "needs the key `image`": lambda: with_release(paths={"image": "*.jpg"}, known_by=()),
    "is known by `discs`": lambda: with_release(known_by=("discs",)),
    "in place of the method _info": lambda: {"_info": lambda self: None},
    "'integer', which `datasets` does not know": lambda: with_column("age", "integer", ""),
    "`device` is declared twice": lambda: with_column("device", "string", ""),
    "`cup` is the mask": lambda: with_column("cup", "image", "", Role.MASK),
    "`disc_x` is not part of a point": lambda: with_column("disc_x", "float32", "", Role.POINT),
    "`ghost_mask`, but no other mask to predict": lambda: with_column(
        "second_mask", "image", "", Role.MASK, observer_of="ghost_mask"
    ),
    "named like a point": lambda: {
        "COLUMNS": Schema(*Palm.COLUMNS, *(Column(f"disc_{a}", "float32", "") for a in "xy"))
    },
    "Write a * before": lambda: {"COLUMNS": Schema([*Palm.COLUMNS])},
    "are names, such as": lambda: with_column("a_grade", "int8", "", Role.LABEL, classes=(1, 2)),
    "needs its own name": lambda: with_column("grade", "class", "", Role.LABEL, classes=("a", "b")),
}


@pytest.mark.parametrize("words", WRONG)
def test_a_wrong_declaration_fails_at_once(words):
    with pytest.raises(eyesets.EyesetsError) as error:
        type("Wrong", (Palm,), WRONG[words]())
    assert words in str(error.value)


def test_a_subclass_may_choose_its_splits():
    class OnlyTrain(Palm):
        found_splits = ("train",)

    built = eyesets.build(OnlyTrain, write_tree("source", figshare()), partial=True)
    assert {row["split"] for row in loaded(built).values()} == {"train"}
