"""Draws small synthetic cases under the names of EyePACS's files."""

from collections.abc import Iterator

from eyesets.synthetic import Eye

_USAGE = {1: "Public", 2: "Private", 3: "Private", 4: "Public", 5: "Private"}


def draw_sample() -> Iterator[tuple[str, bytes]]:
    train, test = ["image,level"], ["image,level,Usage"]
    for patient in (*_USAGE, *range(10, 15)):
        for side, grade in (("left", patient % 5), ("right", patient * 2 % 5)):
            id, usage = f"{patient}_{side}", _USAGE.get(patient)
            (test if usage else train).append(f"{id},{grade}" + f",{usage}" * bool(usage))
            eye = Eye.typical(f"eyepacs {id}", "L" if side == "left" else "R", size=(240, 200))
            yield f"{'test' if usage else 'train'}/{id}.jpeg", eye.fundus(haemorrhages=3 * grade)
    yield "trainLabels.csv", "\n".join(train).encode()
    yield "retinopathy_solution.csv", "\n".join(test).encode()
