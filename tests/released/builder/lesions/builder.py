from datetime import date

import datasets

import eyesets.builder as eb
from lesions._sample import MASKS, draw_sample

LICENCE = eb.Licence(hub_id="cc-by-4.0", name="CC BY 4.0")
PLACES = (
    *(
        eb.Photographs(f"{split}/{folder}/{{id}}", split=split, values={"label": label})
        for split in ("train", "test")
        for label, folder in enumerate(("healthy", "ill"))
    ),
    *(eb.Masks(f"masks/{name}/{{id}}", eb.MaskFormat((f"{name}_mask",))) for name in MASKS),
    eb.Sheet("visits"),
)


def parse_date(cell):
    try:
        return date.fromisoformat(cell.text)
    except ValueError:
        raise eb.CellError(f"{cell}, which is no date") from None


class Lesions(eb.FundusBuilder):
    NAME = "lesions"
    COLUMNS = eb.Columns(
        eb.Column("image_id", "string", "The file's stem", eb.Role.ID),
        eb.Column("image", "image", "The photograph", eb.Role.PHOTOGRAPH),
        eb.Column("label", "class", "From its folder", eb.Role.LABEL, classes=("healthy", "ill")),
        eb.Column("age", "uint8", "In years", eb.Role.TRAIT, nullable=True),
        eb.Column("visit", "date32", "When it was taken", nullable=True),
        eb.Column("dilated", "bool", "Whether drops were given", eb.Role.TRAIT, nullable=True),
        *eb.mask_columns(**{f"{name}_mask": "255 inside, 0 outside" for name in MASKS}),
    )
    COUNTS = (eb.Count("photographs", "image_id", None, (80, 0, 20)),)
    LAYOUT = eb.Layout(
        id_pattern="eye[0-9]{3}",
        sheets=eb.SheetFormat(
            id_headers=("file",),
            parse_id=lambda name: name if name.startswith("eye") and name[3:].isdigit() else None,
            annotations=(
                eb.Annotation("age", (("Age",),), lambda cell: round(cell.number())),
                eb.Annotation("visit", (("Visit",),), parse_date),
                eb.Annotation(
                    "dilated", (("Dilated",),), lambda cell: cell.choice({"0": False, "1": True})
                ),
            ),
        ),
        releases=(eb.Release("the first release", LICENCE, PLACES),),
        loose=eb.Release("any other layout", LICENCE, ()),
        marks=eb.Marks("LESIONS"),
        expected="files such as train/ill/eye001.jpg",
    )
    SCORING = eb.Scoring(
        label=(eb.Annotation("label", (("Risk", "ill"),), eb.Cell.number, is_risk=True),),
        label_metrics={"auc": eb.auc},
        masks=tuple(eb.Masks(f"{name}/{{id}}", eb.MaskFormat((f"{name}_mask",))) for name in MASKS),
    )

    def _info(self):
        return datasets.DatasetInfo(
            description="An invented dataset, to show how one is added.",
            features=self.features,
            homepage="https://example.org/lesions",
            license=LICENCE.name,
            citation="@misc{lesions, title = {An example}}",
        )

    def _split_generators(self, dl_manager):
        return [datasets.SplitGenerator(split, {"split": split}) for split in self.found_splits]

    def _generate_examples(self, split):
        for row in self.checked_rows(split):
            yield row["image_id"], row

    @classmethod
    def draw_sample(cls):
        return draw_sample()
