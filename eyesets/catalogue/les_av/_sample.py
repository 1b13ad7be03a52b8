"""Draws small synthetic cases under the names of LES-AV's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, encode_picture, saved_as, workbook


def draw_sample() -> Iterator[tuple[str, bytes]]:
    rows: list[tuple[object, ...]] = [("Diagnosis5", "Identifier", "eye")]
    for id, diagnosis in ((12, "normal"), (15, "normal"), (111, "NTG"), (275, "POAG")):
        eye = Eye.typical(f"LES-AV {id}", "R" if id % 2 else "L", on_disc=True)
        rows.append((diagnosis, id, "OD" if id % 2 else "OS"))
        photograph = eye.fundus(cup=0.3 if diagnosis == "normal" else 0.75)
        yield f"LES-AV/images/{id}.png", saved_as(photograph, "PNG")
        yield f"LES-AV/masks/{id}_mask.gif", encode_picture(eye.field_mask(), "GIF")
        for folder, mask in (
            ("arteries", eye.vessel_mask(only="arteries").convert("1")),
            ("veins", eye.vessel_mask(only="veins").convert("1")),
            ("vessel-segmentations", eye.vessel_mask()),
            ("arteries-and-veins", eye.artery_vein_picture()),
        ):
            yield f"LES-AV/{folder}/{id}.png", encode_picture(mask, "PNG")
    yield "LES-AV/Data.xlsx", workbook(rows)
