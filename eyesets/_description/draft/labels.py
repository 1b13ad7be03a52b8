"""Drafts the columns that may be labels: classes, lists of findings and second graders."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress

from eyesets._description.classes import read_classes
from eyesets._description.draft.text import Block, Draft
from eyesets._description.keys import LabelTable
from eyesets._description.names import label_name
from eyesets._errors import EyesetsError
from eyesets._patients.doubts import could_be_the_patient
from eyesets._sheets.cells import Cell, plain, side_of, value_key
from eyesets._sheets.class_words import is_healthy, may_be_unknown, mentions_health
from eyesets._sheets.fields import without_fields
from eyesets._sheets.headers import bare
from eyesets._text import listing, quoted

_MOST_CLASSES, _MANY_FELLOW_EYES = 12, 200
_SAYS_LABEL = re.compile(r"label|grad(?:e|ing)$|diagnos|class|risk|level|stage|severity|^kind$")
_SAYS_GRADER = re.compile("grader|reader|observer|rater|expert|second", re.IGNORECASE)

Cells = dict[str, Cell]


def texts_in(cells: Cells) -> Counter[str]:
    return Counter(c.text for c in cells.values() if plain(c.text) == "none" or not c.is_empty)


def draft_labels(
    draft: Draft, columns: Mapping[str, Cells], patients: Mapping[str, str], shared: Collection[str]
) -> None:
    """`shared` has the headers whose cells hold for both eyes of a patient."""
    names, firsts = set[str](), dict[str, Cells]()
    for title, cells in columns.items():
        texts, items, subject = texts_in(cells), _repeated_items(cells), without_fields(title)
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
        f"This column {guess}. Its values and their counts are {with_counts(texts)}.",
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
    texts = texts_in(cells)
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


def with_counts(texts: Counter[str]) -> str:
    return listing((f"{quoted(text)} ({texts[text]:,})" for text in sorted(texts)), _MOST_CLASSES)
