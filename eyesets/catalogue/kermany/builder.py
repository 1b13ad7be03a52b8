"""The `datasets` builder for Kermany's B-scans. The card beside this file describes the data."""

from collections.abc import Iterator
from typing import ClassVar

import eyesets.builder as eb

__all__ = ["Kermany"]

_FILES = "{split}/{diagnosis}/{diagnosis}-{patient}-{number}.jpeg"
_SPLITS = "train", "val", "test"
_TRAIN = {"CNV": 37205, "DME": 11348, "DRUSEN": 8616, "NORMAL": 51140}
_TRAIN_OF_VERSION_2 = _TRAIN | {"NORMAL": 26315}
_COPIES = (
    eb.Copy(
        f"OCT2017/{_FILES}",
        "version 2",
        "Its train split is smaller than that of version 3, whose counts are shown as published.",
    ),
    eb.Copy(
        f"OCT2017 /{_FILES}",
        "the copy kermany2018 on Kaggle",
        "It seems to be version 2, with some test B-scans moved to validation.",
    ),
)


class Kermany(eb.FundusBuilder):
    NAME = "kermany"
    TASK = "OCT B-scans"
    DESCRIPTION = (
        "109,309 OCT B-scans in four classes: choroidal neovascularisation, diabetic macular "
        "oedema, drusen and normal."
    )
    HOMEPAGE = "https://doi.org/10.17632/rscbjbr9sj.3"
    LICENCE = eb.Licence(hub_id="cc-by-4.0", name="CC BY 4.0")
    CITATION = """\
@article{kermany2018identifying,
  title   = {Identifying medical diagnoses and treatable diseases by image-based deep learning},
  author  = {Kermany and others},
  journal = {Cell},
  volume  = {172},
  number  = {5},
  year    = {2018},
  doi     = {10.1016/j.cell.2018.02.010}
}"""
    ORIGIN = (
        f"Kermany cannot be downloaded for you. Get version 3 from Mendeley Data, at {HOMEPAGE} "
        "and run: eyesets build kermany ZhangLabData.zip"
    )
    COLUMNS = eb.Schema(
        eb.Column(
            "diagnosis_label",
            "class",
            "CNV is choroidal neovascularisation, and DME is diabetic macular oedema",
            eb.Role.LABEL,
            classes=tuple(_TRAIN),
        ),
        eb.Column("patient_id", "string", "The first number in the file's name"),
        modality="oct",
    )
    COUNTS = (
        eb.Count("B-scans", "image_id", None, (108309, 0, 1000), earlier={"train": 83484}),
        *(
            eb.Count(
                name,
                "diagnosis_label",
                number,
                (train, 0, 250),
                earlier={"train": _TRAIN_OF_VERSION_2[name]},
            )
            for number, (name, train) in enumerate(_TRAIN.items())
        ),
    )
    HUB_METADATA: ClassVar = {
        "pretty_name": "Kermany (OCT2017)",
        "task_categories": ["image-classification"],
        "tags": ["medical", "ophthalmology", "oct"],
    }

    def cases(self, files: eb.Files) -> Iterator[eb.CaseFiles]:
        files.pass_over("chest_xray/", "chest X-rays, which were published with the B-scans.")
        files.pass_over("CellData/code/", "the owners' programs.")
        for scan in files.find(f"OCT/{_FILES}", *_COPIES):
            if (split := scan.fields["split"].lower()) in _SPLITS:
                diagnosis, patient = scan.fields["diagnosis"], scan.fields["patient"]
                values = {"diagnosis_label": diagnosis, "patient_id": patient}
                yield eb.CaseFiles(id=scan.stem, split=split, photograph=scan, values=values)
