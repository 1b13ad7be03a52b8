"""Draws small synthetic cases under the names of PAPILA's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye, workbook

_HEADERS = (
    "Age Gender Diagnosis dioptre_1 dioptre_2 astigmatism Phakic/Pseudophakic Pneumatic Perkins "
    "Pachymetry Axial_Length VF_MD"
)
_GROUPS = (*[None] * 4, "Refractive_Defect", None, None, None, "IOP")
_CUP_AND_FIELD = ((0.3, None), (0.75, -7.5), (0.55, -1.25))  # For each code of the diagnosis.


def draw_sample() -> Iterator[tuple[str, bytes]]:
    for side, diagnoses, pressure in (("OD", (2, 1, 0, 0), 16), ("OS", (2, 1, 1, 0), 18)):
        rows: list[tuple[object, ...]] = [_GROUPS, (None, *_HEADERS.split()), ("ID",)]
        for patient, diagnosis in zip((2, 4, 5, 6), diagnoses, strict=True):
            id, (cup, field) = f"RET{patient:03d}{side}", _CUP_AND_FIELD[diagnosis]
            eye = Eye.typical(id, "R" if side == "OD" else "L", on_disc=True)
            measured = 0.75, -1.5, 90, 0, pressure + patient, None, 540, 23.5, field
            rows.append((f"#{patient:03d}", 50 + patient, patient % 2, diagnosis, *measured))
            yield f"PapilaDB/FundusImages/{id}.jpg", eye.fundus(cup=cup)
            shares = {"disc_exp1": 1, "disc_exp2": 1.04, "cup_exp1": cup, "cup_exp2": cup * 0.9}
            for name, share in shares.items():
                outline = "".join(f"{x:16.7e}{y:16.7e}\n" for x, y in eye.disc(share)[::5])
                yield f"PapilaDB/ExpertsSegmentations/Contours/{id}_{name}.txt", outline.encode()
        yield f"PapilaDB/ClinicalData/patient_data_{side.lower()}.xlsx", workbook(rows)
