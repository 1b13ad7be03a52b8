"""Tells whether a column could identify a patient, by its header and by its values."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import Enum, auto

from eyesets._sheets.cells import plain, says_nothing, value_key

Entries = Sequence[tuple[str | None, object]]
"""A column's values without the nulls, each after its patient. None is an unknown patient."""


class Detail(Enum):
    NAME = auto()
    RECORD = auto()
    CONTACT = auto()
    DATE = auto()
    FREE_TEXT = auto()


# These are matched against a header's words, as `words_of` gives them.
_PERSON = "patient|pat|pt|subject|participant|person|child"
_NUMBER = "id|no|nr|num|number"
_SAID_BY_A_HEADER = {
    Detail.NAME: rf"^(?:(?:{_PERSON}) ?s? ?)?(?:(?:first|last|full|given|family|middle) ?)?names?$"
    rf"|\b(?:surname|forename|initials|name of (?:{_PERSON}))\b",
    Detail.RECORD: r"\b(?:mrn|nhs|ssn|social security|passport|medical ?record)"
    rf"|\b(?:record|chart|insurance) ?(?:{_NUMBER})\b|\bhospital ?(?:no|nr|num|number)\b",
    Detail.CONTACT: r"\b(?:address|street|e?mail|(?:tele)?phone|tel|post ?code|postal|zip ?code)\b"
    r"|\baccession|^(?:zip|mobile)$",
    Detail.DATE: r"\b(?:date|dob|yob|born)\b|^birth$|birth ?(?:date|day|month|year|place)"
    r"|(?:date|day|month|year|place) ?of ?birth",
    Detail.FREE_TEXT: r"\b(?:note|comment|remark)s?\b",
}
_SAYS_PATIENT = re.compile(rf"(?:{_PERSON}) ?(?:{_NUMBER}|code)?|mrn|pid")
_SAYS_ID = re.compile(rf"\b(?:{_NUMBER})$")
_SAYS_GROUP = re.compile(
    r"(?:site|centre|center|clinic|camera|device)(?: (?:name|id|code|model|type))?"
    r"|hospital|eye|side|sex|gender|quality|diagnosis"
)
_SAYS_MEASUREMENT = re.compile(r"\b(?:area|px|pixels|count|weight)\b")

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _MONTH = "(?:19|20)[0-9]{2}", f"(?:{'|'.join(MONTHS)})[a-z]*"
DATE = re.compile(
    rf"(?<![0-9])(?:{_YEAR} ?[-/._年] ?[01]?[0-9](?: ?[-/._月] ?[0-3]?[0-9])?"
    rf"|{_YEAR}[01][0-9][0-3][0-9]|[0-3]?[0-9]([-/._])[0-3]?[0-9]\1(?:19|20)?[0-9]{{2}}"
    rf"|[01]?[0-9][-/.]{_YEAR}|[0-3]?[0-9]\W*[^\W\d]{{3,}}\W*{_YEAR}"
    rf"|[0-3]?[0-9]\W*{_MONTH}\W*[0-9]{{2}}|\b{_MONTH}\W+(?:[0-9]{{1,2}}\w*\W+)?{_YEAR})(?![0-9])",
    re.IGNORECASE,
)
# Five digits, or seven with marks between them, as in a telephone number.
_LONG_NUMBER = re.compile(r"[0-9]{5}|[0-9](?:[-. ]?[0-9]){6}")
_DECIMAL = re.compile(r"(?<![0-9.,])([0-9]{1,4})[.,][0-9]+(?![0-9.,])")
_STUDY_CODE = re.compile(r"(?P<prefix>[^\W\d_]*)[-_ ]?(?:[0-9]{1,2}[-_.])?[0-9]{1,4}[a-z]?|[a-z]")
_EMAIL = re.compile(r"\w@[\w-]+\.[a-z]")
_WORD = re.compile(r"[^\W\d_]+")

_MOST_WORDS, _MOST_WORDS_IF_RARE = 8, 4
_MOST_GROUPS = 12


def words_of(header: str) -> str:
    """Return `patient name` for `PatientName`, `patient_name` or `Patient name (in full)`."""
    name = re.split(r"(?<=.)[(\[]", header)[0]
    return " ".join(re.findall(r"[^\W_]+", plain(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def said_by(header: str) -> Detail | None:
    words = words_of(header)
    return next((kind for kind, says in _SAID_BY_A_HEADER.items() if re.search(says, words)), None)


def says_patient(header: str) -> bool:
    return _SAYS_PATIENT.fullmatch(words_of(header)) is not None


def says_id(header: str) -> bool:
    return _SAYS_ID.search(words_of(header)) is not None and not says_group(header)


def says_group(header: str) -> bool:
    return _SAYS_GROUP.fullmatch(words_of(header)) is not None


def detail_in(header: str, entries: Entries) -> Detail | None:
    """Return the kind of detail that a column holds, or None if it could identify nobody."""
    if says_patient(header):
        return detail_in_patients(header, {str(value) for _, value in entries})
    if said := said_by(header):
        return said
    if _are_one_for_each_patient(header, entries):
        return Detail.RECORD
    numbers = [value for _, value in entries if isinstance(value, int | float)]
    if len(numbers) == len(entries):
        return _detail_in_numbers(header, numbers)
    return _detail_in_texts(header, [(who, plain(str(value))) for who, value in entries])


def detail_in_patients(header: str, patients: Collection[str]) -> Detail | None:
    """Return None if the patients are named by a study's short codes, such as `P07` or `12`."""
    if said := said_by(header):
        return said
    texts = {re.sub(r"(?<=[0-9])[.,]0+$", "", plain(patient)) for patient in patients}
    codes = [_STUDY_CODE.fullmatch(text) for text in texts]
    prefixes = {code["prefix"] or "" for code in codes if code}
    # `Smith01` and `Jones02` have the form of codes, but `subject01` and `subject02` share a word.
    words = {prefix for prefix in prefixes if len(prefix.encode()) > 3}
    # A prefix may name a site, but many different ones are initials or short surnames.
    are_few = len(prefixes) <= min(max(len(texts) / 2, 3), _MOST_GROUPS)
    if all(codes) and 2 * len(words) <= len(texts) and are_few:
        return Detail.RECORD if _have_record_numbers(texts) else None
    return Detail.NAME if words or not any(map(str.isdecimal, "".join(texts))) else Detail.RECORD


def _have_record_numbers(texts: Collection[str]) -> bool:
    is_long = (re.fullmatch("[1-9][0-9]{3,}", value_key(text)) for text in texts)
    return any(is_long) or _are_scattered_codes(texts)


def _are_scattered_codes(texts: Collection[str]) -> bool:
    """Return whether codes such as `H3118` lie far apart. A study's own codes count up."""
    codes = [re.fullmatch(r"[^\W\d_]+[-_ ]?([0-9]{4})[a-z]?", text, re.I) for text in texts]
    numbers = {int(code[1]) for code in codes if code}
    alone = sum(n >= 1_000 and numbers.isdisjoint(range(n + 1, n + 10)) for n in numbers)
    return all(codes) and 2 * alone > len(numbers) + 1


def are_four_digit_ids(header: str, texts: Collection[str]) -> bool:
    """Return whether each text is like `3118`, `3118/21` or `H3118`, and they are not years."""
    are_numbers = all(re.fullmatch("[1-9][0-9]{3}(?:[-/][0-9]+)?", text) for text in texts)
    are_years = all(re.fullmatch(_YEAR, text) for text in texts)
    are_ids = (are_numbers and not are_years) or _are_scattered_codes(texts)
    return are_ids and not _says_measurement(header)


def _are_one_for_each_patient(header: str, entries: Entries) -> bool:
    """Unlike most measurements, a record number is the same for both eyes, and for no others."""
    pairs = {(who, str(value)) for who, value in entries}
    texts, patients = {text for _, text in pairs}, {who for who, _ in pairs}
    is_one_to_one = patients == {None} or len(pairs) == len(texts) == len(patients)
    repeats = 4 * len(texts) <= 3 * len(entries)
    return (
        is_one_to_one and repeats and not says_group(header) and are_four_digit_ids(header, texts)
    )


def _says_measurement(header: str) -> bool:
    return _SAYS_MEASUREMENT.search(plain(header).replace("_", " ")) is not None


def _detail_in_numbers(header: str, numbers: Collection[float]) -> Detail | None:
    are_groups = says_group(header) and len(set(numbers)) <= min(_MOST_GROUPS, len(numbers) / 3)
    if are_groups or _says_measurement(header):
        return None
    least = 1_000 if says_id(header) else 10_000
    return Detail.RECORD if any(abs(number) >= least for number in numbers) else None


def _detail_in_texts(header: str, entries: Sequence[tuple[str | None, str]]) -> Detail | None:
    # A text counts once for each patient, because a name also repeats, once for each photograph.
    pairs = {
        (who or row, text) for row, (who, text) in enumerate(entries) if not says_nothing(text)
    }
    counts = Counter(text for _, text in pairs)
    of_patients = 2 * sum(isinstance(who, str) for who, _ in pairs) > len(pairs)
    rare = {text for text, count in counts.items() if count < (2 if of_patients else 3)}
    kinds = {kind for kind in map(_without_its_numbers, counts) if len(kind.encode()) > 1}
    are_groups = len(kinds) <= _most_groups(header, len(pairs), of_patients=of_patients)
    is_vouched_for = are_groups and says_group(header)
    if any(map(DATE.search, counts)):
        return Detail.DATE
    if any(map(_EMAIL.search, counts)):
        return Detail.CONTACT
    for text in counts:
        most = _MOST_WORDS_IF_RARE if text in rare and not is_vouched_for else _MOST_WORDS
        if _length_in_words(text) > most:
            return Detail.FREE_TEXT
    if any(_LONG_NUMBER.search(_DECIMAL.sub(r"\1;", text)) for text in counts):
        return None if is_vouched_for and 2 * len(rare) <= len(counts) else Detail.RECORD
    if says_id(header) and _have_record_numbers(counts):
        return Detail.RECORD
    return None if are_groups else Detail.NAME


def _most_groups(header: str, size: int, *, of_patients: bool) -> float:
    """Return how many different texts `size` patients or photographs can have, if none is a name.

    Sites and cameras grow in number much more slowly than patients do.
    """
    root = math.sqrt(size)
    most = min(size / 2, 3 * root) if of_patients else min(size / 3, math.ceil(root))
    return max(size / 2, _MOST_GROUPS) if says_group(header) else most


def _without_its_numbers(text: str) -> str:
    """Return the one word of a code or a measurement, such as `P07` or `15 mmHg`, or else all."""
    words = _WORD.findall(text)
    return text if len(words) > 1 and max(map(len, words)) > 2 else "".join(words)


def _length_in_words(text: str) -> int:
    """Chinese and Japanese have no spaces, so every three of their characters count as a word."""
    return len(_WORD.findall(text)) + len(re.findall("[\u3040-\u9fff]", text)) // 3
