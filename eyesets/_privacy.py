"""Warns before details that may identify a patient are copied out of a user's own build."""

import re
from collections.abc import Iterator, Sequence

from eyesets._console import log, progress
from eyesets._pictures.decode import decoding
from eyesets._pictures.files import metadata_kinds
from eyesets._schema.about import CUSTOM
from eyesets._schema.names import ANONYMOUS_PATIENT, PATIENT, Role
from eyesets._sheets.headers import bare
from eyesets._store.folder import Folder
from eyesets._text import listing, printable, quoted, toml_line, with_and

_PERSONAL = re.compile(
    r"^(?:patient|first|last|full|given|family|sur)?name$|birth|^dob$|address|phone|mail|postcode"
    r"|^nhs|^ssn|insurance"
)
_RECORD_OR_NOTES = re.compile(r"^mrn|medicalrecord|note|comment|remark")
_TOO_SHORT_TO_IDENTIFY = re.compile(r"[ -~]{,3}|[0-9.,+<> -]{,6}|left|right", re.IGNORECASE)
_SMALLEST_RECORD_NUMBER = 1_000_000
_MOST_CATEGORIES = 12
_MOST_WORDS_IN_A_CATEGORY = 3


def looks_personal(header: str) -> bool:
    return _PERSONAL.search(bare(header)) is not None


def warn_of_patient_details(built: Folder, goes_to: str, *, columns: bool, metadata: bool) -> None:
    """Warn if a custom build has sheet columns or picture metadata that may identify a patient.

    `goes_to` names the output. `columns` says whether the output includes the sheet's columns, and
    `metadata` whether it includes the photographs' metadata.
    """
    if built.about.name != CUSTOM:
        return
    described = built.manifest.description or {}
    verb = "build and resize" if built.manifest.resize else "build"
    remedy = f"{verb} again with this line at the top of your description (usually dataset.toml)"
    if columns and (headers := list(dict.fromkeys(_personal_headers(built)))):
        dropped = described.get("drop", ())
        log.warning(
            "%s has free text or personal details in %s %s. They go into %s, and may identify a "
            "patient. To leave them out, %s%s:\n  %s",
            *(built, "the columns" if len(headers) > 1 else "the column"),
            *(listing(map(quoted, headers)), goes_to, remedy),
            ", in place of its `drop` line" if dropped else "",
            toml_line("drop", [*dropped, *headers]),
        )
    if metadata and not described.get("strip_metadata") and (found := _first_metadata(built)):
        log.warning(
            "%s has photographs with metadata, such as %s. It goes into %s, and may identify a "
            "patient. To leave it out, %s:\n  %s",
            *(built, found, goes_to, remedy),
            toml_line("strip_metadata", True),
        )


def _personal_headers(built: Folder) -> Iterator[str]:
    headers = {o.column: o.headers[0] for o in built.manifest.plan.origins if o.headers}
    tables = [built.scalars(split) for split in built.splits(built.light_config)]
    for column in built.about.columns_of():
        if column.name != PATIENT and column.role not in (Role.TRAIT, Role.OTHER):
            continue
        # The manifest records a path pattern's field as {name}, and a DICOM tag as (Name).
        header = re.sub(r"^[{(](\w+)[})]$", r"\1", headers.get(printable(column.name), column.name))
        values = [v for table in tables for v in table[column.name].to_pylist() if v is not None]
        if column.name == PATIENT:  # A patient's code is expected here, but a name is not.
            values = [value for value in values if not value.startswith(ANONYMOUS_PATIENT)]
            is_free = any(re.search(r"[^\W\d][ ,^]+[^\W\d]", value) for value in values)
        elif column.dtype == "int64":
            is_free = any(value >= _SMALLEST_RECORD_NUMBER for value in values)
        else:
            is_free = column.dtype == "string" and _is_free_text(values)
        is_named_so = looks_personal(header) or _RECORD_OR_NOTES.search(bare(header))
        if values and (is_free or is_named_so):
            yield header


def _is_free_text(texts: Sequence[str]) -> bool:
    """Tell free text from categories, which are a few short, repeated values such as sites."""
    distinct = {text for text in texts if not _TOO_SHORT_TO_IDENTIFY.fullmatch(text)}
    is_wordy = any(len(text.split()) > _MOST_WORDS_IN_A_CATEGORY for text in distinct)
    # A patient's name also repeats, once for each eye, so a category has to repeat more often.
    most = min(_MOST_CATEGORIES, len(texts) / 2, max(len(texts) / 4, 2))
    return is_wordy or len(distinct) > most


def _first_metadata(built: Folder) -> str | None:
    """Describe the first photograph that has metadata, as in "a comment and EXIF in 0004"."""
    columns, rows = built.about.columns_of(), built.rows(built.light_config)
    for row in progress(rows, "Looking for metadata", built.manifest.row_count()):
        with decoding(row[columns.id]):
            if kinds := metadata_kinds(row[columns.photograph]):
                return f"{with_and(kinds)} in {printable(row[columns.id])}"
    return None
