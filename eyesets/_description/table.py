"""The cases of a user's folder, and everything else that is collected while it is planned."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from eyesets._description.keys import Description, MaskTable
from eyesets._description.names import inner_folders, stem, target_name
from eyesets._errors import Problem, option, refusal
from eyesets._pictures.label_maps import ValueMasks
from eyesets._pictures.masks import MaskSet
from eyesets._plan.plan import PatientSource, PlannedCase, shown
from eyesets._schema.columns import MASK_FOREGROUND
from eyesets._schema.names import CUP, DISC
from eyesets._schema.plan_table import Origin, PassedOver
from eyesets._sheets.cells import Cell
from eyesets._sheets.records import Record
from eyesets._sources.kinds import OTHER_FORMAT, RARE_SUFFIX
from eyesets._sources.member import Member
from eyesets._text import listing, printable

_ADVICE = f", or give the structure's value in a column `{MASK_FOREGROUND}` of the sheet"


@dataclass(slots=True)
class OwnCase(PlannedCase):
    """A case of a user's folder. Its `split` is the empty string until the split is known."""

    fields: dict[str, str] = field(default_factory=dict)
    """The text that each field of the pattern matched. Without `{id}`, `id` is the file's stem."""
    rows: list[Record] = field(default_factory=list)
    """The case's rows from all sheets."""
    own_cells: dict[str, str] = field(default_factory=dict)
    """The values from paths and DICOM tags, under headers such as `{site}` and `(PatientID)`."""

    @classmethod
    def of(cls, photograph: Member, fields: Mapping[str, str] | None = None) -> "OwnCase":
        known = {"id": stem(photograph), **(fields or {})}
        if re.search("[\ud800-\udfff]", "".join(known.values())):
            raise refusal("bad-name", photograph, "has a name that is not UTF-8.", "Rename it.")
        cells = {f"{{{name}}}": value for name, value in known.items()}
        return cls(known["id"], "", [photograph], fields=known, own_cells=cells)

    @property
    def photograph(self) -> Member:
        return self.photographs[0]

    def cell(self, header: str) -> Cell:
        if row := self.row_with(header):
            return row.cell(header)
        return Cell(header, self.own_cells.get(header, ""), frozenset())

    def refuse(self, header: str, cause: str, remedy: str) -> None:
        row = self.row_with(header)
        place = row.where if row else str(self.photograph)
        self.problems.append(Problem("bad-value", place, f"({self.id}): {cause}", remedy))

    def row_with(self, header: str) -> Record | None:
        return next((r for r in self.rows if header in r.cells or header == r.id_header), None)


class Gap(NamedTuple):
    code: str
    in_numbers: str
    """The sentence for the card, which names no file and quotes no cell."""
    in_full: str


@dataclass
class Gathered:
    """What is known about a user's folder so far. Each step of the planning adds to it."""

    source: str
    description: Description
    file: str
    """The name of the description's file, for messages."""
    flags: Mapping[str, str] = field(default_factory=dict)
    """For each key of the description that a command-line flag has set, that flag."""
    cases: list[OwnCase] = field(default_factory=list)
    sheets: list[Member] = field(default_factory=list)
    headers: dict[str, dict[Member, None]] = field(default_factory=dict)
    """The sheets that have each column. The columns that name photographs are in `id_headers`."""
    id_headers: dict[str, None] = field(default_factory=dict)
    masks: dict[str, MaskSet] = field(default_factory=dict)
    """The masks of each target, such as `disc`."""
    origins: list[Origin] = field(default_factory=list)
    passed: dict[Member, str] = field(default_factory=dict)
    """The reason why each unused file was passed over."""
    titles: dict[str, str] = field(default_factory=dict)
    """The user's header for `patient_id` and for each column of plain values."""
    patient: PatientSource | None = None
    folder_label: str | None = None
    excluded: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many cases the description leaves out, by column and value."""
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    """Errors that `--partial` accepts, such as a row without a photograph."""

    def note(self, column: str, source: str, headers: Iterable[str] = (), files: int = 0) -> None:
        """Record where a column came from, for the table of origins."""
        titles = list(map(printable, headers))
        self.origins.append(
            Origin(
                split="all", column=printable(column), source=source, headers=titles, files=files
            )
        )

    def source_of(self, header: str) -> str:
        if header in self.headers or header in self.id_headers:
            return listing(map(str, self.headers.get(header) or self.sheets))
        return "each file's path" if header.startswith("{") else "the DICOM tags"

    def mask_table(self, target: str) -> MaskTable:
        tables = self.description.masks
        return next((tables[name] for name in tables if target_name(name) == target), MaskTable())

    def add_mask(self, case: OwnCase, target: str, member: Member) -> None:
        masks = self.masks.get(target) or self._mask_set(target)
        rival = next((m for s, m in case.masks if set(s.columns) & set(masks.columns)), None)
        if rival is None:
            case.add_mask(self.masks.setdefault(target, masks), member)
        elif re.search(RARE_SUFFIX, member.key) and not re.search(RARE_SUFFIX, rival.key):
            self.passed[member] = f"it is {OTHER_FORMAT.removesuffix('.')}"
        else:
            remedy = f"give them different targets with {option('mask', ...)}"
            if self.mask_table(target).files:
                remedy = f"tell them apart in `masks.{target}.files`, with a field such as {{id}}"
            cause = f"and {member} are both the {target} mask of {case.id}."
            case.problems.append(Problem("two-masks", str(rival), cause, f"Keep one, or {remedy}."))

    def _mask_set(self, target: str) -> MaskSet:
        table, columns = self.mask_table(target), (f"{target}_mask",)
        if table.values or table.threshold:
            return ValueMasks(
                columns,
                values=tuple(table.values),
                threshold=table.threshold,
                is_region=table.region,
            )
        return MaskSet((DISC, CUP) if target == "disc_cup" else columns, advice=_ADVICE)

    def passed_over(self) -> list[PassedOver]:
        groups: dict[tuple[str, str], list[Member]] = defaultdict(list)
        for member, reason in self.passed.items():
            groups["".join(inner_folders(member)[:1]), reason].append(member)
        return [
            PassedOver(where=shown(members), files=len(members), reason=reason)
            if len(members) > 3
            else PassedOver(where=", ".join(map(str, members)), files=1, reason=reason)
            for (_, reason), members in groups.items()
        ]
