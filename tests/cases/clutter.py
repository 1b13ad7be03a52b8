"""Files that lie beside a dataset on people's disks, and must never get into its build."""

import numpy as np

from cases.pictures import photograph, rectangle
from helpers import csv, encode, tarred, under, xlsx, zipped

SIZE = (61, 48)
TWO_VALUED = encode(rectangle(SIZE, (3, 3, 9, 9), 0, 255), "BMP")
THREE_VALUED = encode(
    np.minimum(
        rectangle((60, 40), (3, 3, 19, 19), 128, 255), rectangle((60, 40), (5, 5, 9, 9), 0, 255)
    ),
    "PNG",
)


def photographs(folder, ids, size=SIZE):
    return {f"{folder}/{id}.jpg": photograph(f"foreign {id}", size) for id in ids.split()}


def masks(folder, ids, content=TWO_VALUED, suffix="bmp"):
    return {f"{folder}/{id}.{suffix}": content for id in ids.split()}


def foveas(ids, header=("ID", "imgName", "Fovea_X", "Fovea_Y")):
    return xlsx([header, *((n, f"{id}.jpg", 1, 2) for n, id in enumerate(ids.split(), 1))])


V, T = "V0001 V0002", "T0001 T0002"
ADAM_ZIPS = {
    "AMD-Training400.zip": zipped(
        photographs("Training400/AMD", "A0001") | photographs("Training400/Non-AMD", "N0001 N0300")
    ),
    "DF-Annotation-Training400.zip": zipped(
        masks("Training400/Disc_Masks", "A0001 N0001")
        | {"Training400/Fovea_location.xlsx": foveas("A0001 N0001")}
    ),
}
ADAM_FULL = (
    photographs("Train/Training-image-400/Non-AMD", "N0001")
    | masks("Train/Disc_Masks", "A0001 N0001")
    | photographs("Validation/image", V)
    | masks("Validation/Disc_Masks", V)
    | masks("Validation/Lesion_Masks/Drusen", "V0001")
    | {"Validation/validation_classification_GT.txt": b"V0001.jpg 1\nV0002.jpg 0"}
    | photographs("Test/Test-image-400", T)
    | masks("Test/Disc_Masks", T)
    | {"Test/points.xlsx": foveas(T)}
)
REFUGE_ZIPS = {
    "REFUGE-Training400.zip": zipped(
        photographs("Training400/Glaucoma", "g0001")
        | photographs("Training400/Non-Glaucoma", "n0001")
    ),
    "REFUGE-Validation400.zip": zipped(photographs("REFUGE-Validation400", V)),
    "REFUGE-Test400.zip": zipped(photographs("Test400", T)),
    "Glaucoma_label_and_Fovea_location.xlsx": xlsx(
        [
            ("ID", "ImgName", "Label(Glaucoma=1)", "Fovea_X", "Fovea_Y"),
            (1, "T0001.jpg", 0, 1, 2),
            (2, "T0002.jpg", 1, 1, 2),
        ]
    ),
}
REFUGE2 = (
    photographs("Validation/Images", "V0001", (1940, 1940))
    | masks("Validation/Disc_Masks", "V0001", THREE_VALUED, "png")
    | {"Validation/fovea.csv": csv([("ImageName", "Fovea_X", "Fovea_Y"), ("V0001.jpg", 1, 2)])}
    | photographs("Test/refuge2-test", T)
)
SIBLINGS = {
    "ADAM's zips": ADAM_ZIPS,
    "ADAM": under("ADAM", ADAM_FULL),
    "ADAM without its name": under("eyes", ADAM_FULL),
    "ADAM by its company": photographs("kaggle/train", "A0001 N0001")
    | photographs("kaggle/test", T),
    "ADAM's sheet": {"Fovea_location.xlsx": foveas("A0001 N0001")},
    "REFUGE's zips": REFUGE_ZIPS,
    "REFUGE by its company": photographs("d/train/Images", "g0001 n0001")
    | photographs("d/test/Images", T),
    "REFUGE by its size": photographs("set b", "T0001", (1634, 1634)),
    "REFUGE2": under("REFUGE2", REFUGE2),
    "REFUGE2 without its name": under("2020", REFUGE2),
}

_PALM_POINTS = csv([("FileName", "Fovea_X", "Fovea_Y"), ("T0001.jpg", 1, 2), ("T0002.jpg", 3, 4)])
_GAMMA_GRADES = csv(
    [("data", "non", "early", "mid_advanced"), ("0101", 0, 0, 1), ("0102", 0, 0, 1)]
)
BY_PRODUCTS = {
    "CLAHE": photographs("CLAHE", "H0001 T0001") | photographs("CLAHE/0001", "0001", (60, 40)),
    "a resized tree": photographs("PALM_resized/Training/Images", "H0001", (8, 8))
    | masks("PALM_resized/Training/Disc Masks", "N0001")
    | photographs("gamma_512/multi-modality_images/0201", "0201", (8, 8)),
    "predictions beside their photographs": photographs("seen/Testing/Images", T)
    | masks("seen/Testing/Disc Masks", T),
    "predicted masks": masks("predictions/unet/Disc_Masks", f"P0001 {T}")
    | masks("runs/3/testing/Disc_Cup_Mask", "0101 0102", THREE_VALUED, "png"),
    "predictions in a release's folders": masks("mine/PALM/Validation/Disc Masks", V)
    | masks("mine/Train/Disc_Masks", T)
    | masks("mine/testing/Disc_Cup_Mask", "0101 0102", THREE_VALUED, "png"),
    "an archive of predictions": {
        "mine.zip": zipped(
            masks("Disc_Cup_Mask", "0101 0102", THREE_VALUED, "png")
            | masks("testing/Disc_Cup_Mask", "0101 0102", THREE_VALUED, "png")
            | {"glaucoma_grading_testing_GT.csv": _GAMMA_GRADES}
        )
    },
    "a workbook of predictions": {"b.xlsx": xlsx([("data", "Fovea_X", "Fovea_Y"), ("0101", 1, 2)])},
    "a submission": {
        "Fovea_Localization_Results.csv": _PALM_POINTS,
        "Classification_Results.csv": _GAMMA_GRADES,
    },
    "predicted values": {"val_preds.csv": _GAMMA_GRADES, "output/points.csv": _PALM_POINTS},
    "truth beside predictions": {"fold0.csv": csv([("data", "label", "pred"), ("0101", 2, 2)])},
    "other loaders'": masks("Disc_Masks", "P0001_preprocessed T0001_v2", suffix="tif")
    | masks("Lesion_Masks/Atrophy1", "N0001 T0001")
    | {"labels/train/N0001.txt": b"0 0.5 0.5 0.1 0.1"},
}

UNRELATED = {
    "a bank statement": {"bank.csv": b"Date,Name,Class,Amount\n2020,Rent,A,4\n"},
    "a Kaggle table": {"train.csv": csv([("id", "label"), *((n, n % 2) for n in range(400))])},
    "points": {"plot.csv": csv([("id", "x", "y"), *((n, 1, 2) for n in range(1, 150))])},
    "fifty points": {"iris.csv": csv([("id", "x", "y"), (1, 5, 3)])},
    "many cases": {"lab.csv": csv([("case", "label"), *((n, n % 2) for n in range(1, 500))])},
    "qualities": {"q/labels.csv": b"imgName,quality\nT0001,1\nT0002,1"},
    "who checked": {"checks.csv": b"sample_id,grader,classroom\n0101,1,1\nT0001,1,1\n"},
    "a long table": {"big.csv": b"a,b\n" + b"1,2\n" * 120_000},
    "a page called xls": {"statement.xls": b"<html></html>"},
    "broken archives": {"other.zip": b"PK\3\4", "photos.tar.gz": b"\x1f\x8b\x08"},
    "an archive of archives": {
        "a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": b""})})})
    },
    "holiday pictures": {
        "trip.tgz": tarred(photographs("trip", "IMG_0001"), "gz"),
        "x.pdf": b"%PDF",
    },
}
