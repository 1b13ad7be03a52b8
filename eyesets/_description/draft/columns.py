"""Drafts what the columns of a sheet, and the fields of a pattern, may mean."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from eyesets._description.classes import read_classes
from eyesets._description.draft.text import Block, Draft
from eyesets._description.eyes import join_columns_of_eyes
from eyesets._description.kept import number_in
from eyesets._description.keys import LabelTable
from eyesets._description.names import column_name, label_name
from eyesets._description.table import Table
from eyesets._errors import EyesetsError
from eyesets._patients.details import Detail, said_by, says_patient
from eyesets._patients.doubts import could_be_the_patient, patient_in_paths
from eyesets._patients.identity import placeholders_among
from eyesets._pictures.dicom import PATIENT_TAG
from eyesets._plan.names import split_named
from eyesets._sheets.cells import Cell, patient_key, plain, says_nothing, side_of, value_key, word
from eyesets._sheets.class_words import is_healthy, may_be_unknown, mentions_health
from eyesets._sheets.fields import without_fields
from eyesets._sheets.headers import bare
from eyesets._sheets.records import header_for
from eyesets._text import counted, listing, quoted

_MOST_CLASSES, _MANY_FELLOW_EYES = 12, 200
_SAYS_LABEL = re.compile(r"label|grad(?:e|ing)$|diagnos|class|risk|level|stage|severity|^kind$")
_SAYS_GRADER = re.compile("grader|reader|observer|rater|expert|second", re.IGNORECASE)
_AXIS = re.compile(r"(?<![a-z])x(?![a-z])", re.IGNORECASE)

Cells = dict[str, Cell]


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
    _draft_labels(draft, columns, patients, table.of_patients.keys() - table.templates.keys())


def _texts(cells: Cells) -> Counter[str]:
    return Counter(c.text for c in cells.values() if plain(c.text) == "none" or not c.is_empty)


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
        t for t, cells in columns.items() if says_patient(t) and {*_texts(cells)} - {"0", "1"}
    ]
    others = (
        t for t, cells in columns.items() if could_be_the_patient(t, _texts(cells).elements())
    )
    # Two patients may have one name, so any other column is preferred.
    likely += sorted(others, key=lambda title: said_by(title) is Detail.NAME)
    if likely := list(dict.fromkeys(likely)):
        count = _count_patients(_texts(columns[likely[0]]))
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

    title = next((title for title, cells in columns.items() if is_of_splits(_texts(cells))), None)
    if "{split}" in table.own:
        title, texts = None, _texts(table.cells("{split}"))
    else:
        texts = _texts(columns.pop(title)) if title else Counter()
    strange = [text for text in texts if not split_named(text)]
    if title or strange:
        block = draft.table("splits", on=draft.is_free or bool(strange))
        block.comment(f"The splits are {_counts(texts)}.", is_sure=not draft.is_free)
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


def _draft_labels(
    draft: Draft, columns: Mapping[str, Cells], patients: Mapping[str, str], shared: Collection[str]
) -> None:
    """`shared` has the headers whose cells hold for both eyes of a patient."""
    names, firsts = set[str](), dict[str, Cells]()
    for title, cells in columns.items():
        texts, items, subject = _texts(cells), _repeated_items(cells), without_fields(title)
        is_said = bool(_SAYS_LABEL.search(bare(subject)))
        are_classes = 1 < len(texts) <= _MOST_CLASSES and (is_said or len(texts) < texts.total())
        are_patients = not is_said and could_be_the_patient(title, texts.elements())
        if are_patients or all(map(side_of, texts)) or not (are_classes or items):
            continue
        finding = next((item for item, _ in items.most_common() if not mentions_health(item)), "")
        name = label_name(finding or re.split(r"(?<=.)[(\[]", subject or "label")[0])
        while name in names:
            name += "_2"
        names.add(name)
        if finding:
            _draft_findings(draft, name, title, items, finding)
        elif first := _first_grader(title, cells, firsts):
            block = _label_table(draft, name, title, "seems to be a second grader's", texts)
            block.key("observer_of", first)
        else:
            is_shared = title in shared or _never_differs(cells, patients)
            if _draft_classes(draft, name, title, cells, is_said=is_said, is_shared=is_shared):
                firsts[name] = cells


def _label_table(
    draft: Draft, name: str, title: str, guess: str, texts: Counter[str], *, on: bool = True
) -> Block:
    block = draft.table("labels", name, on=on and draft.is_free)
    block.comment(
        f"This column {guess}. Its values and their counts are {_counts(texts)}.",
        is_sure=not draft.is_free,
    )
    if not block.is_on:
        block.comment("To store it as a label, remove the # from the brackets and from `column`.")
    block.key("column", title)
    return block


def _repeated_items(cells: Cells) -> Counter[str]:
    """Return the usual items if the cells are lists of words. A rare item could be a name."""
    lists = [cell.items for cell in cells.values()]
    items = Counter(item for found in lists for item in found)
    usual = Counter({item: count for item, count in items.items() if count > 2})
    are_lists = any(len(usual.keys() & found) > 1 for found in lists)
    are_words = all(re.search(r"[^\W\d_]", item) for item in usual)
    return usual if are_lists and are_words and 2 * usual.total() > items.total() else Counter()


def _draft_findings(draft: Draft, name: str, title: str, items: Counter[str], finding: str) -> None:
    block = _label_table(draft, name, title, "seems to hold lists of findings", items, on=False)
    block.comment("Write one such table for each finding, and list all the items that mean it.")
    block.key("contains", [finding])


def _first_grader(title: str, cells: Cells, labels: Mapping[str, Cells]) -> str | None:
    """Return the label with which a column such as `Grader 2` agrees best, in most of its cases."""
    given = {id: value_key(cell.text) for id, cell in cells.items() if not cell.is_empty}
    agreeing = Counter(
        name
        for name, others in labels.items()
        for id, key in given.items()
        if value_key(others[id].text) == key
    )
    best = (name for name, count in agreeing.most_common(1) if 2 * count > len(given))
    return next(best, None) if _SAYS_GRADER.search(title) else None


def _never_differs(cells: Cells, patients: Mapping[str, str]) -> bool:
    pairs = [(patient, cells[id].text) for id, patient in patients.items() if cells[id].text]
    return len(set(pairs)) == len(dict(pairs)) <= len(pairs) - _MANY_FELLOW_EYES


def _draft_classes(
    draft: Draft, name: str, title: str, cells: Cells, *, is_said: bool, is_shared: bool
) -> bool:
    """Propose a label with its classes, and return whether it is likely to be the eye's label."""
    texts = _texts(cells)
    doubtful, classes = [text for text in texts if may_be_unknown(text)], None
    with suppress(EyesetsError):
        classes = read_classes(cells, LabelTable(unknown=doubtful), {})
    are_codes = bool(
        classes and classes.are_numbers and min(classes.values.values(), default=9) < 2
    )
    is_likely = is_said or are_codes or any(map(is_healthy, texts))
    guess = "looks like a label" if is_likely else "may be a label"
    if is_likely and is_shared:
        is_likely = False
        guess = "never differs between a patient's eyes, so it may not be the eye's"
    block, is_sure = _label_table(draft, name, title, guess, texts, on=is_likely), not draft.is_free
    listed: list[object] = [text for text in sorted(texts) if text not in doubtful]
    if classes:
        listed, doubtful = classes.proposed(), [*doubtful, *classes.unknown]
    is_plain = classes and (classes.are_numbers or len(listed) < 3)
    is_clear = bool(classes and is_plain and not (classes.doubts or classes.notes or doubtful))
    if not is_clear:
        block.comment("List the classes from healthy to worst, and remove the #.", is_sure=is_sure)
    block.key("classes", listed, on=is_clear)
    if len(listed) > 2:
        block.comment(
            "`ordered = true` is for grades of severity, which are scored with kappa. Set it to "
            "false if the classes are different diseases."
        )
        block.key("ordered", True, on=is_clear)
    if doubtful:
        block.key("unknown", doubtful, on=False)
    return is_likely


def _counts(texts: Counter[str]) -> str:
    return listing((f"{quoted(text)} ({texts[text]:,})" for text in sorted(texts)), _MOST_CLASSES)
