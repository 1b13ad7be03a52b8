"""`Files`, with which a builder's `cases` method finds photographs, masks and rows of sheets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from eyesets._errors import Problem, UsageError, raise_all
from eyesets._plan.copies import Copies
from eyesets._plan.patterns import expanded, fields_of, regex_of, shared_values
from eyesets._plan.releases import Dataset
from eyesets._plan.roots import Placed
from eyesets._plan.sheet_rows import SheetRow, no_row
from eyesets._plan.sheets import Header, Sheets
from eyesets._plan.volumes import Volumes
from eyesets._sheets.grids import is_workbook
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, DICOM_SUFFIX, PICTURE_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import listing, quoted

_READABLE = re.compile(f"{PICTURE_SUFFIX}|{DICOM_SUFFIX}|{ANY_SHEET_SUFFIX}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class File:
    """A file that `Files.find` or `Files.partner` has found. Pass it on to `CaseFiles`.

    Files that have the same name and the same fields are copies, and are returned as one `File`.
    The build checks that the copies agree. `str(file)` gives the file's location, for messages.
    """

    stem: str
    """The file's name without its suffix, such as `21_training` for `21_training.tif`."""
    fields: Mapping[str, str]
    """The text that each `{field}` of the pattern matched, such as `{"number": "21"}`."""
    _copies: list[Member] = field(repr=False)

    def __str__(self) -> str:
        return str(self._copies[0])


class Files:
    """The files of all sources, including those inside archives. `FundusBuilder.cases` gets one.

    Its methods take a pattern, such as `{split}/images/{id}.jpg`:

    - A pattern matches the end of a path, at any depth and in any letter case.
    - `*` and each `{field}` match as few characters as possible, and never a `/`.
    - `{child:2}` matches exactly two characters.
    - `{train,test}` matches either text.
    - A field that appears twice must match the same text both times.
    - A pattern that ends in `*` matches only pictures, DICOM files and sheets.
    - A gzipped file is matched without its `.gz`, so `*.ppm` finds `a.ppm.gz`.

    If the builder has `RELEASES`, each method also takes a key of `Release.paths` in place of a
    pattern. It then searches every release in the sources.

    Examples:
        >>> import eyesets.builder as eb
        >>> def cases(self, files):  # A method of your builder
        ...     files.pass_over("previews/*.jpg", "these are small previews.")
        ...     for photograph in files.find("{split}/images/{id}.jpg"):
        ...         row = files.row(photograph, "{split}/grades.csv", "Image name")
        ...         yield eb.CaseFiles(
        ...             id=photograph.stem,
        ...             split=photograph.fields["split"],
        ...             photograph=photograph,
        ...             masks={"disc_mask": files.partner(photograph, "{split}/discs/{id}.png")},
        ...             values={"dr_label": row["DR grade"]},
        ...         )
    """

    def __init__(self, members: Sequence[Member], dataset: Dataset, copies: Copies) -> None:
        self._members, self._copies = members, copies
        self._placed: dict[str, list[Placed]] = {k: [] for r in dataset.RELEASES for k in r.paths}
        for item in copies.placed:
            self._placed[item.key].append(item)
        self._roots = {item.member: item.root for item in copies.placed}
        self._sheets = Sheets(dataset)
        self._matched: dict[str, list[tuple[Member, dict[str, str]]]] = {}
        self._found: dict[str, list[File]] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[File]]] = {}
        self._fields: dict[str, set[str]] = {}
        self._volumes: dict[str, Volumes] = {}
        self._problems: dict[File, list[Problem]] = defaultdict(list)
        self._warnings: list[str] = []
        self._owners: dict[tuple[Member, str], File] = {}
        self._passed: dict[Member, str] = dict(copies.passed)

    def pass_over(self, pattern: str, reason: str) -> None:
        """Hide the files that match from later searches, and list them in the build's summary.

        Call it before `find`, `partner` and `row`. It has no effect on a pattern that one of them
        has already searched for.

        Args:
            pattern: The files to hide, such as `previews/*.jpg`.
            reason: Why they are not used. The summary prints it after their names.
        """
        self._passed |= dict.fromkeys((member for member, _ in self._matches(pattern)), reason)

    def find(self, pattern: str) -> list[File]:
        """Return the files that match a pattern.

        Args:
            pattern: The end of the files' paths, such as `{split}/images/{id}.jpg`.

        Returns:
            The files, sorted by the part of the path that matched. The list may be empty.
        """
        if pattern not in self._found:
            files: dict[object, File] = {}
            for member, fields in self._matched.setdefault(pattern, self._matches(pattern)):
                name = member.location.plain_name
                # Releases may give one case's file different names.
                key = shared_values(fields, sorted(fields))
                if pattern not in self._placed:
                    key = tuple(map(str.lower, (name, *fields.values())))
                file = files.get(key) or File(name.rpartition(".")[0] or name, fields, [])
                files.setdefault(key, file)._copies.append(member)
            self._found[pattern] = list(files.values())
        return list(self._found[pattern])

    def partner(self, photograph: File, pattern: str) -> File | None:
        """Return the file that belongs to a photograph, such as its mask.

        The file must match `pattern`, and have the photograph's value in every field that both
        patterns have. Letter case does not matter, and `training` counts as equal to `train`.

        Args:
            photograph: A file from `find`.
            pattern: The end of the wanted file's path, such as `{split}/discs/{id}.png`. It must
                share at least one field with the photograph's pattern.

        Returns:
            The file, or None if there is none. Several matches count as copies of one file.
        """
        found = self._partners(photograph, pattern)
        if pattern not in self._placed and not photograph.fields.keys() & fields_of(pattern):
            raise UsageError(
                f"The pattern {pattern!r} shares no field with the photograph's pattern, so their "
                "files cannot be matched. Put a field such as {id} into both."
            )
        copies = [member for file in found for member in file._copies]
        self._claim(photograph, copies, pattern)
        return replace(found[0], _copies=copies) if found else None

    def scans(self, photograph: File, pattern: str, *, count: int | None = None) -> list[File]:
        """Return the B-scans that belong to a photograph, in the order of their numbers.

        The case is refused if a number is missing. Numbers start at 0. They may start at 1 if the
        volume has `count` B-scans, or if there are several volumes and all start at 1.

        Args:
            photograph: A file from `find`.
            pattern: As for `partner`, with a field `{number}`, such as `oct/{id}/{number}.jpg`. The
                last digits in that field are the B-scan's number.
            count: The number of B-scans in a complete volume.

        Returns:
            The files, for `CaseFiles.scans`. The list is empty if the photograph has no volume.
        """
        if pattern not in self._volumes:
            scans = self._matched.setdefault(pattern, self._matches(pattern))
            self._volumes[pattern] = Volumes(scans, self._roots, photograph.fields.keys())
        copies, problems = self._volumes[pattern].of(photograph.fields, count)
        self._problems[photograph] += problems
        return [File(photograph.stem, photograph.fields, scan) for scan in copies]

    def refuse(self, photograph: File, cause: str, remedy: str) -> None:
        """Refuse a photograph's case. The build stops, or with `--skip-invalid` leaves it out.

        Args:
            photograph: A file from `find`.
            cause: The sentence after the photograph's path, such as "has no raw file.".
            remedy: A sentence that says what to do.
        """
        self._problems[photograph].append(Problem("refused", str(photograph), cause, remedy))

    def row(
        self, photograph: File, pattern: str, id_header: Header, *, headers: Sequence[str] = ()
    ) -> SheetRow:
        """Return a photograph's row in a sheet.

        If no sheet matches, the build warns and every cell of the row is empty. If the sheet has no
        row for the photograph, the case is refused. With a key of `Release.paths`, the sheets that
        the user has named are read too, and a whole split may lack a sheet.

        Args:
            photograph: A file from `find`.
            pattern: The end of the sheet's path, such as `{split}/grades.csv`. Any field that the
                photograph's pattern also has must have the same value in both.
            id_header: The header of the column that names each photograph, by its file name or by
                its `{id}` field. Of a tuple of headers, the first that the sheet has is used.
            headers: The headers for a sheet that has no header row, one for each column. They also
                replace headers that have no Latin letters.

        Returns:
            The row. `row["Header"]` is the `Cell` in that column. Letter case, spacing and a legend
            in brackets do not matter in the header.
        """
        members = [m for file in self._partners(photograph, pattern) for m in file._copies]
        is_key, id = pattern in self._placed, photograph.fields.get("id", "")
        sheets = [self._sheets.open(member, id_header, headers) for member in members]
        if is_key:
            sheets += (self._sheets.open_named(m, id_header) for m in self._copies.named_sheets)
        else:
            raise_all(self._sheets.problems)
        rows = [(r, s) for s in sheets if s for r in s.records_of(photograph.stem, id)]
        # A workbook comes first, so that its values win over those of a rounded export.
        rows.sort(key=lambda row: not is_workbook(row[1].member))
        self._claim(photograph, {sheet.member for _, sheet in rows}, pattern)
        if not (is_key or members):
            fields = (
                f"{{{k}}} is {quoted(v)}" for f in self.find(pattern) for k, v in f.fields.items()
            )
            if others := listing(fields, 4):
                others = f" The sheets that do match have other field values: {others}."
            self._warnings.append(
                f"A sheet like {pattern} is missing, so the values that it gives are unknown. Add "
                f"that sheet to the sources.{others}"
            )
        elif not (is_key or rows):
            self._problems[photograph].append(no_row(photograph, members[0]))
        described = [(record, None) for record in self._copies.rows.get(id, ())]
        where = f"{photograph} has no row in a sheet like {pattern}"
        return SheetRow([*rows, *described], where, self._problems[photograph], not is_key)

    @cached_property
    def _paths(self) -> dict[Member, str]:
        return {member: member.location.plain_path for member in self._members}

    def _matches(self, pattern: str) -> list[tuple[Member, dict[str, str]]]:
        if pattern in self._placed:
            return [
                (i.member, i.fields) for i in self._placed[pattern] if i.member not in self._passed
            ]
        if self._placed and not re.search("[./{*]", pattern):
            keys = listing(map(repr, self._placed), len(self._placed))
            raise UsageError(f"No release has the key {pattern!r}. The keys are {keys}.")
        found = {
            member: match
            for regex in _compiled(pattern)
            for member, path in self._paths.items()
            if member not in self._passed
            and (match := regex.search(path))
            # A final `*` must not match sidecar files such as `a.tif.aux.xml`.
            and (not pattern.endswith("*") or _READABLE.search(path))
        }
        return [(m, found[m].groupdict()) for m in sorted(found, key=lambda m: found[m][0].lower())]

    def _claim(self, photograph: File, members: Iterable[Member], pattern: str) -> None:
        """Record a problem if a mask or a sheet is matched to two photographs with the same stem.

        This happens where each split is numbered from 1 and the pattern has no `{split}`.
        """
        for member in members:
            first = self._owners.setdefault((member, photograph.stem.lower()), photograph)
            if first._copies[0] is not photograph._copies[0]:
                cause = f"would serve both {first} and {photograph}."
                remedy = f"Add a field that tells them apart, such as {{split}}, to {pattern!r}."
                self._problems[photograph].append(Problem("ambiguous", str(member), cause, remedy))

    def _partners(self, photograph: File, pattern: str) -> list[File]:
        if pattern not in self._fields:
            names = [set(file.fields) for file in self.find(pattern)]
            self._fields[pattern] = set.intersection(*names) if names else set()
        shared = sorted(self._fields[pattern].intersection(photograph.fields))
        if (pattern, *shared) not in self._indexes:
            index = self._indexes[pattern, *shared] = defaultdict(list)
            for file in self.find(pattern):
                index[shared_values(file.fields, shared)].append(file)
        return self._indexes[pattern, *shared].get(shared_values(photograph.fields, shared), [])


@cache
def _compiled(pattern: str) -> list[re.Pattern[str]]:
    return [re.compile(f"/{regex_of(each)}$", re.IGNORECASE) for each in expanded(pattern)]
