"""`Files`, with which a builder's `cases` method finds photographs, masks and rows of sheets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast
from weakref import proxy

from eyesets._columns.names import SLICE
from eyesets._errors import EyesetsError, Problem, UsageError, option
from eyesets._plan.case_files import BScan, File, Volume
from eyesets._plan.copies import Copies
from eyesets._plan.lookup import Lookup, SplitOf
from eyesets._plan.outlined import Outlined, OutlineFiles
from eyesets._plan.patterns import expanded, fields_of, matches, regex_of, shared_values
from eyesets._plan.releases import Copy, Ids
from eyesets._plan.roots import Placed
from eyesets._plan.sheet_rows import SheetRow, no_row
from eyesets._plan.sheets import Header, Reading, Said, Sheet, Sheets, naming_header
from eyesets._plan.volumes import Volumes, mask_frames, merged, volumes_in
from eyesets._schema.splits import SPLIT_WORDS
from eyesets._sheets.cells import side_of
from eyesets._sheets.fields import EYE
from eyesets._sheets.grids import is_workbook
from eyesets._sheets.records import Record
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, PHOTOGRAPH_ENDING
from eyesets._sources.member import Member
from eyesets._text import listing, quoted
from eyesets._volumes.header import Stated

_READABLE = re.compile(f"{PHOTOGRAPH_ENDING.pattern}|{ANY_SHEET_SUFFIX}", re.IGNORECASE)


class Files:
    """The files of all sources, including those inside archives. `FundusBuilder.cases` gets one.

    Its methods take a pattern, such as `{split}/images/{id}.jpg`:

    - A pattern matches the end of a path, at any depth and in any letter case.
    - `*` and each `{field}` match as few characters as possible, and never a `/`.
    - `{child:2}` matches exactly two characters.
    - `{train,test}` matches either text.
    - `{eye}` equals any usual word for its side in another path, so `OD` finds `right`.
    - A field that appears twice must match the same text both times.
    - A pattern that ends in `*` matches only pictures, DICOM files, volumes and sheets.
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

    _HAS_COPIES = True

    def __init__(
        self,
        members: Sequence[Member],
        copies: Copies,
        keys: Iterable[str],
        ids: Ids | None = None,
        split_of: SplitOf = SPLIT_WORDS.get,
    ) -> None:
        self._members, self._copies, self._ids, self._split_of = members, copies, ids, split_of
        self._placed: dict[str, list[Placed]] = {key: [] for key in keys}
        for item in copies.placed:
            self._placed[item.key].append(item)
        self._roots = {item.member: item.root for item in copies.placed}
        self._sheets = Sheets(ids, are_small=bool(self._placed))
        self._matched: dict[str, list[tuple[Member, dict[str, str]]]] = {}
        self._found: dict[str, list[File]] = {}
        self._indexes: dict[object, dict[tuple[str, ...], dict[object, list[File]]]] = {}
        self._lookups: dict[object, Lookup] = {}
        self._stated = Stated()
        self._mask_frames: dict[tuple[Member, Volume], list[Member]] = {}
        # A cycle would keep every sheet and index in memory while the pictures are read.
        weak = proxy(self)
        self._outlines = OutlineFiles(lambda fields, pattern: weak._lookup(fields, pattern))
        self._problems: dict[File, list[Problem]] = defaultdict(list)
        self._missing_sheets: dict[str, Problem] = {}
        self._warnings: dict[str, str] = {}
        self._changed_copies: dict[Copy, None] = {}
        self._owners: dict[object, File] = {}
        self._passed: dict[Member, str] = dict(copies.passed)

    def pass_over(self, pattern: str, reason: str) -> None:
        """Hide the files that match from later searches, and list them in the build's summary.

        Call it before `find`, `partner` and `row`. It has no effect on a pattern that one of them
        has already searched for.

        Args:
            pattern: The files to hide, such as `previews/*.jpg`. A pattern that ends in `/` hides
                all that lies in that folder, at any depth.
            reason: Why they are not used. The summary prints it after their names.
        """
        if pattern.endswith("/"):
            folder = re.compile("|".join(f"/{regex_of(p)}" for p in expanded(pattern)), re.I)
            members = [member for member, path in self._paths.items() if folder.search(path)]
        else:
            members = [member for member, _ in self._matches(pattern)]
        self._passed |= dict.fromkeys(members, reason)

    def find(self, pattern: str, *copies: Copy) -> list[File]:
        """Return the files that match a pattern.

        Args:
            pattern: The end of the files' paths, such as `{split}/images/{id}.jpg`.
            *copies: Changed copies of the dataset. If no file matches `pattern`, the files of the
                first copy that has any are returned. The files of the others are passed over.

        Returns:
            The files, sorted by the part of the path that matched. The list may be empty.
        """
        if copies:
            return self._find_in_one_copy(pattern, copies)
        if pattern not in self._found:
            files: dict[object, File] = {}
            for member, fields in self._matched.setdefault(pattern, self._matches(pattern)):
                name = member.location.plain_name
                # Releases may give one case's file different names.
                key = shared_values(fields, sorted(fields))
                if pattern not in self._placed:
                    key = tuple(map(str.lower, (name, *fields.values())))
                file = files.get(key) or File(name.rpartition(".")[0] or name, fields, [], pattern)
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
                share at least one field with the photograph's pattern, unless the file names its
                pictures itself, as CVAT's `annotations.xml` and COCO's JSON do.

        Returns:
            The file, or None if there is none. Several matches count as copies of one file. A file
            of CVAT or COCO counts only if it lists the photograph.
        """
        found = self._partners(photograph.fields, pattern)
        is_tied = pattern in self._placed or photograph.fields.keys() & fields_of(pattern)
        if not (is_tied or pattern.lower().endswith((".xml", ".json"))):
            raise UsageError(
                f"The pattern {pattern!r} shares no field with the photograph's pattern, so their "
                "files cannot be matched. Put a field such as {id} into both."
            )
        file = self._outlines.joined(photograph, found)
        if file and isinstance(photograph, BScan) and SLICE not in file.fields:
            file = self._mask_of(photograph, file)
        # Where photographs have an {id}, a file without one is meant for several of them.
        if file and ("id" in file.fields or "id" not in photograph.fields):
            name = photograph.fields.get("id", photograph.stem).lower()
            for member in (m for m in file._copies if not self._outlines.is_list(m)):
                self._claim(photograph, (member, name), member, "ambiguous-mask", pattern)
        return file

    def b_scans(
        self, pattern: str, *, axes: Sequence[str] = (), bit_depth: int | None = None
    ) -> list[BScan]:
        """Return B-scans that are to be rows, with those of each volume in their order in space.

        A volume is a DICOM, TIFF, NIfTI or `.vol` file, or the files that differ only in a field
        `{slice}`. The schema needs `modality="oct"`, and for volumes the column `volume_id`.

        Args:
            pattern: As for `find`, such as `oct/{id}.dcm` or `oct/{id}/{slice}.png`.
            axes: For NIfTI, `width`, `depth` and `slice` in the order of the file's axes.
            bit_depth: How many bits are in use, in files that have room for more than 8.

        Returns:
            The B-scans, each for `CaseFiles.photograph`. A faulty volume gives a single item.
                Yield a case for it too, so that the build reports the fault.
        """
        self._stated = Stated(axes, bit_depth)
        return self._b_scans(pattern)

    def scans(
        self,
        photograph: File,
        pattern: str,
        *,
        count: int | None = None,
        axes: Sequence[str] = (),
        bit_depth: int | None = None,
    ) -> Sequence[File]:
        """Return the B-scans that belong to a photograph, in their order in space.

        The case is refused if one is missing. Numbers start at 0, or at 1 if no volume has a 0.
        If the sources have only one volume, with fewer than `count` B-scans, they start at 0.

        Args:
            photograph: A file from `find`.
            pattern: As for `partner`. It matches one file for the volume, such as `oct/{id}.dcm`,
                or has a field `{slice}` or `{number}`, whose last digits number the B-scans.
            count: The number of B-scans in a complete volume.
            axes: As for `b_scans`.
            bit_depth: As for `b_scans`.

        Returns:
            The files, for `CaseFiles.scans`. The list is empty if the photograph has no volume.
        """
        self._stated = Stated(axes, bit_depth)
        return self._scans(photograph, pattern, count)

    def refuse(self, photograph: File, cause: str, remedy: str) -> None:
        """Refuse a photograph's case. The build stops, or with `--skip-invalid` leaves it out.

        Args:
            photograph: A file from `find`.
            cause: The sentence after the photograph's path, such as "has no raw file.".
            remedy: A sentence that says what to do.
        """
        self._problems[photograph].append(Problem("refused", str(photograph), cause, remedy))

    def row(
        self,
        photograph: File,
        pattern: str,
        id_header: Header = (),
        *,
        match: Mapping[str, str] | None = None,
        headers: Sequence[str] = (),
        worksheet: str | None = None,
        if_missing: str = "",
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
                its `{id}` field, or by its path if names repeat. Of a tuple of headers, the first
                that the sheet has is used.
            match: In place of `id_header`, the header for each of some fields of the photograph,
                as in `{"patient": "ID"}`. A row holds for every photograph that agrees with it in
                these fields. `{"id": "{eye} image"}` reads a row that names a photograph for each
                eye.
            headers: The headers for a sheet that has no header row, one for each column. They also
                replace headers that have no Latin letters. Spaces may separate the values.
            worksheet: The name of the worksheet to read. By default, all are read.
            if_missing: A sentence that says where to get the sheet. With it, a missing sheet stops
                the build, unless the build is partial.

        Returns:
            The row. `row["Header"]` is the `Cell` in that column. Letter case, spacing and a legend
            in brackets do not matter in the header. It may hold a field, as `{eye} grade` does.
        """
        match = match or {}
        if bool(match) == bool(id_header) or not match.keys() <= {"id", *photograph.fields}:
            raise UsageError(
                "files.row() needs either `id_header` or `match`. The keys of `match` are fields "
                f"of the photograph, which has {listing(photograph.fields) or 'none'}."
            )
        id_header, worksheets = id_header or naming_header(match), (worksheet,) if worksheet else ()
        reading = Reading(id_header, tuple(headers), worksheets, tuple(match.items()))
        found = self._partners(photograph.fields, pattern)
        members = {member: file.fields for file in found for member in file._copies}
        is_key, id = pattern in self._placed, photograph.fields.get("id", "")
        if is_key:
            opened = [self._sheets.open(member, reading) for member in members]
            opened += (self._sheets.open_named(m, id_header) for m in self._copies.named_sheets)
            sheets = list(filter(None, opened))
        else:
            sheets = self._sheets.open_any(members, reading)
        rows = [
            (record, sheet)
            for sheet in sheets
            for record in self._records(photograph, sheet, members.get(sheet.member, {}), pattern)
        ]
        # A workbook comes first, so that its values win over those of a rounded export.
        rows.sort(key=lambda row: not is_workbook(row[1].member))
        if not (is_key or members):
            self._note_missing(photograph, pattern, if_missing)
        elif not (is_key or rows):
            self._problems[photograph].append(
                no_row(photograph, sheets[0].member if sheets else found[0])
            )
        described = [(record, None) for record in self._copies.rows.get(id, ())]
        where = f"{photograph} has no row in a sheet like {pattern}"
        problems = self._problems[photograph]
        return SheetRow([*rows, *described], where, problems, not is_key, photograph.fields)

    def _b_scans(self, pattern: str) -> list[BScan]:
        found = []
        for volume in self._volumes(pattern).alone():
            id = volume.fields["id"]
            scans = volume._scans or [BScan(id, volume.fields, volume._copies, pattern, id=id)]
            # They share one list, so that a fault in any B-scan refuses the whole volume.
            self._problems |= dict.fromkeys((volume, *scans), volume._problems)
            found += scans
        self._found[pattern] = [*found]
        self._indexes.clear()
        return found

    def _scans(self, photograph: File, pattern: str, count: int | None) -> list[BScan]:
        if (key := volumes_in(pattern)) not in self._found:
            volumes = self._volumes(pattern, SLICE if "number" in photograph.fields else "number")
            self._found[key] = [*volumes.paired(photograph.fields, count)]
        own = cast(list[Volume], self._partners(photograph.fields, key))
        for volume in (volume for volume in own if "id" in volume.fields):
            self._claim(photograph, volume, volume, "ambiguous-volume", pattern)
        try:
            return merged(own)
        except EyesetsError as error:
            self._problems[photograph] += error.problems
            return []

    def _volumes(self, pattern: str, numbered_by: str = SLICE) -> Volumes:
        found = [
            (member, {SLICE if name == numbered_by else name: t for name, t in fields.items()})
            for member, fields in self._matched.setdefault(pattern, self._matches(pattern))
        ]
        volumes = Volumes(found, pattern, self._roots, self._stated, has_copies=self._HAS_COPIES)
        self._passed |= volumes.passed
        return volumes

    def _mask_of(self, scan: BScan, file: File) -> File | None:
        """Return a B-scan's frame in a file that has the masks of its whole volume."""
        if scan._volume is None or scan._slice is None or isinstance(file, Outlined):
            return file
        if (key := (file._copies[0], scan._volume)) not in self._mask_frames:
            try:
                self._mask_frames[key] = mask_frames(file, scan._volume, self._stated)
            except EyesetsError as error:
                self._problems[scan] += error.problems
                self._passed |= dict.fromkeys(file._copies, "it does not fit its volume")
                self._mask_frames[key] = []
        frames = self._mask_frames[key]
        return replace(file, _copies=[frames[scan._slice]]) if frames else None

    def _find_in_one_copy(self, pattern: str, copies: Sequence[Copy]) -> list[File]:
        found = self.find(pattern)
        theirs = {copy: self.find(copy.pattern) for copy in copies}
        members = {m: copy for copy in copies for file in theirs[copy] for m in file._copies}
        own = [file for file in found if file._copies[0] not in members]
        used = None if own else next((copy for copy in copies if theirs[copy]), None)
        for member, copy in members.items():
            if copy != used:
                self._passed[member] = f"part of {copy.name}. The sources hold a better copy."
        if not used:
            return own
        self._changed_copies[used] = None
        return theirs[used]

    def _note_missing(self, photograph: File, pattern: str, remedy: str) -> None:
        if pattern in self._warnings:
            return
        fields = (
            f"{{{k}}} is {quoted(v)}" for f in self.find(pattern) for k, v in f.fields.items()
        )
        if others := listing(fields, 4):
            others = f" The sheets that do match have other field values: {others}."
        sheet = next(expanded(pattern))
        similar = self._matches(sheet.rpartition(".")[0] + "{, (*),(*)}.*") if remedy else ()
        if near := [member for member, _ in similar if re.search(ANY_SHEET_SUFFIX, member.key)]:
            remedy = f"If {near[0]} is that sheet, save it as {sheet}. {remedy}"
        self._warnings[pattern] = (
            f"A sheet like {sheet} is missing, so the values that it gives are unknown. "
            f"{remedy or 'Add that sheet to the sources.'}{others}"
        )
        if remedy:
            source = photograph._copies[0].location.shown_to(0)
            remedy += f" To build without it, pass {option('partial')}."
            cause = f"has no sheet like {sheet}."
            self._missing_sheets[pattern] = Problem("no-sheet", source, cause, remedy)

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
            for each in expanded(pattern)
            for member, match in matches(each, self._paths, "/").items()
            if member not in self._passed
            # A final `*` must not match sidecar files such as `a.tif.aux.xml`.
            and (not pattern.endswith("*") or _READABLE.search(match[0]))
        }
        return [(m, found[m].groupdict()) for m in sorted(found, key=lambda m: found[m][0].lower())]

    def _partners(self, fields: Mapping[str, str], pattern: str) -> list[File]:
        """Return the files of a pattern that agree with `fields` in every field that both have."""
        return [file for files in self._partner_lists(fields, pattern) for file in files]

    def _partner_lists(self, fields: Mapping[str, str], pattern: str) -> list[Sequence[File]]:
        if (key := (pattern, *fields)) not in self._indexes:
            self._indexes[key] = defaultdict(lambda: defaultdict(list))
            for file in self.find(pattern):
                shared = tuple(name for name in fields if name in file.fields)
                self._indexes[key][shared][self._values(file.fields, shared)].append(file)
        indexes = self._indexes[key].items()
        return [index.get(self._values(fields, shared), ()) for shared, index in indexes]

    def _values(self, fields: Mapping[str, str], names: Sequence[str]) -> tuple[str, ...]:
        split = "split" in names and self._split_of(fields["split"].lower())
        return shared_values({**fields, "split": split} if split else fields, names)

    def _lookup(self, fields: Mapping[str, str], pattern: str) -> Lookup:
        """Return the photographs of a pattern that a sheet with these fields can name."""
        if (key := (pattern, *fields.items())) not in self._lookups:
            self._lookups[key] = Lookup(self._partners(fields, pattern), self._ids, self._split_of)
        return self._lookups[key]

    def _records(
        self,
        photograph: File,
        sheet: Sheet,
        fields: Mapping[str, str],
        pattern: str,
        said: Said = lambda _: {},
    ) -> list[Record]:
        """Return a photograph's rows in one sheet, whose path has these fields."""
        if sheet.match:
            return self._matching(photograph, sheet, {"id": photograph.stem, **photograph.fields})
        records = sheet.records_of(photograph, self._lookup(fields, photograph._pattern), said)
        volume = photograph._volume if isinstance(photograph, BScan) else None
        of_volume = self._records(volume, sheet, fields, pattern, said) if volume else []
        for record in records:
            self._claim(photograph, id(record), record.where, "ambiguous-row", pattern)
            if record.side and side_of(photograph.fields.get(EYE, "")) not in (None, record.side):
                cause = f"has {photograph} under {quoted(record.id_header)}, the other eye."
                problem = Problem("both-sides", record.where, cause, "Correct the row or the name.")
                self._problems[photograph].append(problem)
        return [*of_volume, *records]

    def _matching(self, photograph: File, sheet: Sheet, fields: Mapping[str, str]) -> list[Record]:
        records = sheet.records_matching(fields)
        for record in records:
            self._problems[photograph] += sheet.contradictions(record, photograph, fields)
        return records

    def _claim(self, photograph: File, key: object, place: object, code: str, pattern: str) -> None:
        """Refuse two photographs that get the same mask, volume or row.

        This happens where each split is numbered from 1 and the pattern has no `{split}`.
        """
        first = self._owners.setdefault(key, photograph)
        if first._copies[0] is not photograph._copies[0]:
            cause = f"would serve both {first} and {photograph}."
            remedy = f"Add a field that tells them apart, such as {{split}}, to `{pattern}`."
            if code == "ambiguous-row":
                remedy += (
                    " Or give each photograph's path in its row. If a row is a patient's, and is "
                    "meant for both, say so with `match`."
                )
            for file in (first, photograph):
                self._problems[file].append(Problem(code, str(place), cause, remedy))
