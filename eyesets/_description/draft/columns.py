"""Drafts what the columns of a sheet, and the fields of a pattern, may mean."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from eyesets._description.draft.labels import Cells, draft_labels, texts_in, with_counts
from eyesets._description.draft.text import Draft
from eyesets._description.eyes import join_columns_of_eyes
from eyesets._description.kept import number_in
from eyesets._description.names import column_name
from eyesets._description.table import Table
from eyesets._patients.details import Detail, said_by, says_patient
from eyesets._patients.doubts import could_be_the_patient, patient_in_paths
from eyesets._patients.identity import placeholders_among
from eyesets._pictures.dicom import PATIENT_TAG
from eyesets._plan.names import split_named
from eyesets._sheets.cells import patient_key, says_nothing, word
from eyesets._sheets.records import header_for
from eyesets._text import counted, listing, quoted

_AXIS = re.compile(r"(?<![a-z])x(?![a-z])", re.IGNORECASE)


def draft_columns(draft: Draft, table: Table) -> None:
    """A free draft sets the likely keys. Any other only offers them, so that its rows stay."""
    join_columns_of_eyes(table)
    parts = {header for found in table.templates.values() for header in found.headers}
    headers = [h for h in table.headers if h in table.templates or h not in parts]
    columns = {table.title(h): table.cells(h) for h in (*table.fields, *headers)}
    patient = _draft_patient(draft, columns, table)
    personal = [title for title in map(table.title, headers) if said_by(title) and title != patient]
    if personal:
        draft.top.comment(
            "A column that could identify a patient is left out of the build. To store one of "
            "these, remove the # and the other names."
        )
        draft.top.key("keep", personal, on=False)
    patients = {id: cell.text for id, cell in columns.get(patient or "", {}).items()}
    columns = {t: cells for t, cells in columns.items() if t not in (*personal, patient)}
    _draft_splits(draft, columns, table)
    _draft_points(draft, columns)
    draft_labels(draft, columns, patients, table.of_patients.keys() - table.templates.keys())


def _count_patients(texts: Iterable[str]) -> int:
    return len(set(map(patient_key, texts)))


def _real_patient_tags(table: Table) -> list[str]:
    """Return each case's PatientID, or nothing if any is empty or anonymised.

    If a sheet has a column of that name, `patient = "PatientID"` would mean the column.
    """
    tags = [entry.tags.get(PATIENT_TAG, "") for entry in table.entries]
    is_unfit = any(map(says_nothing, tags)) or any(placeholders_among(tags))
    return [] if is_unfit or header_for(PATIENT_TAG, table.headers) else tags


def _draft_patient(draft: Draft, columns: Mapping[str, Cells], table: Table) -> str | None:
    # A column of 0 and 1 is a finding, even if it is called PT.
    likely = [
        t for t, cells in columns.items() if says_patient(t) and {*texts_in(cells)} - {"0", "1"}
    ]
    others = (
        t for t, cells in columns.items() if could_be_the_patient(t, texts_in(cells).elements())
    )
    # Two patients may have one name, so any other column is preferred.
    likely += sorted(others, key=lambda title: said_by(title) is Detail.NAME)
    if likely := list(dict.fromkeys(likely)):
        count = _count_patients(texts_in(columns[likely[0]]))
        # A name that was typed in two ways makes two patients, where the camera's id makes one.
        if (tags := _real_patient_tags(table)) and _count_patients(tags) < count:
            likely, count = [PATIENT_TAG, *likely], _count_patients(tags)
        rivals = listing(map(quoted, likely[1:]))
        draft.top.comment(
            f"This seems to name the patient, and gives {counted(count, 'patient')}. Random splits "
            "and folds keep each patient's photographs together."
            + (f" The patient could also be {rivals}." if rivals else ""),
            is_sure=not draft.is_free,
        )
        draft.top.key("patient", likely[0], on=draft.is_free)
        return likely[0]
    if any(PATIENT_TAG in entry.tags for entry in table.entries):
        guess = f"DICOM's {PATIENT_TAG} is taken as the patient. To use a column or a {{field}}"
    elif part := patient_in_paths({m.location.path: p for m, p in table.files.won_by.items()}):
        guess = (
            f"A part of the paths, such as {quoted(part.text)}, seems to name the patient, and the "
            f"build stops until `patient` is set. Make that part a field of `photographs`, as in "
            f"{part.patterns[0]}. To use that field"
        )
    else:
        guess = "No column seems to name the patient. To use a column, a {field} or a DICOM tag"
    draft.top.comment(
        f"{guess}, name it below and remove the #. If each photograph is of a different person, "
        'write "id".',
        is_sure=not draft.is_free,
    )
    draft.top.key("patient", "COLUMN", on=False)
    return None


def _draft_splits(draft: Draft, columns: dict[str, Cells], table: Table) -> None:
    def is_of_splits(texts: Counter[str]) -> bool:
        return bool(texts) and 2 * sum(split_named(t) is not None for t in texts) >= len(texts)

    title = next((title for title, cells in columns.items() if is_of_splits(texts_in(cells))), None)
    if "{split}" in table.own:
        title, texts = None, texts_in(table.cells("{split}"))
    else:
        texts = texts_in(columns.pop(title)) if title else Counter()
    strange = [text for text in texts if not split_named(text)]
    if title or strange:
        block = draft.table("splits", on=draft.is_free or bool(strange))
        block.comment(f"The splits are {with_counts(texts)}.", is_sure=not draft.is_free)
        if title:
            block.key("column", title, on=draft.is_free)
        if strange:
            block.confirm(
                "These names are not known as splits. Set each to train, validation or test, and "
                "remove the #."
            )
            block.key("names", dict.fromkeys(strange, "test"), on=False)
    elif not texts:
        block = draft.table("splits", on=False)
        block.comment(
            "No folder or column names a split, so every photograph goes into test. To assign "
            "patients to splits at random, remove the # from [splits] and from `shares`.",
            is_sure=not draft.is_free,
        )
        block.key("shares", {"train": 0.6, "validation": 0.2, "test": 0.2})


def _draft_points(draft: Draft, columns: dict[str, Cells]) -> None:
    titles = {word(title): title for title in columns}
    for x in [title for title in columns if _AXIS.search(title)]:
        y = titles.get(word(_AXIS.sub("y", x)))
        if y in columns and all(
            c.is_empty or number_in(c) is not None for c in columns[x].values()
        ):
            name = column_name(_AXIS.sub("", x)) if len(word(x)) > 1 else "point"
            if name != "crop" and f"[points.{name}]" not in str(draft):
                block = draft.table("points", name, on=draft.is_free)
                block.comment(
                    "These columns look like a point, in pixels from the left and from the top. "
                    f"They are stored as {name}_x and {name}_y.",
                    is_sure=not draft.is_free,
                )
                block.key("columns", [x, y])
                del columns[x], columns[str(y)]
