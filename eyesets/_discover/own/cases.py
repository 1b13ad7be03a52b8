"""What has been gathered of a user's folder: its cases, their rows and masks, and any doubts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from eyesets._discover.own.description import Description, MaskTable
from eyesets._discover.own.names import inner_folders, stem, target_name
from eyesets._discover.plan import PlannedCase, shown
from eyesets._errors import EyesetsError, option
from eyesets._pictures.masks import MaskSet, ValueMasks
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
    """Its split is empty until it is known."""

    fields: dict[str, str] = field(default_factory=dict)
    """What the pattern matched. `id` is the stem if the pattern has no such field."""
    rows: list[Record] = field(default_factory=list)
    """From the sheets."""
    own_cells: dict[str, str] = field(default_factory=dict)
    """What its files say: a field under a header like `{site}`, a DICOM tag like `(PatientID)`."""

    @classmethod
    def of(cls, photograph: Member, fields: Mapping[str, str] | None = None) -> "OwnCase":
        known = {"id": stem(photograph), **(fields or {})}
        if re.search("[\ud800-\udfff]", "".join(known.values())):
            raise EyesetsError(f"{photograph} has a name that is not UTF-8. Rename it.")
        cells = {f"{{{name}}}": value for name, value in known.items()}
        return cls(known["id"], "", [photograph], fields=known, own_cells=cells)

    @property
    def photograph(self) -> Member:
        return self.photographs[0]

    def cell(self, header: str) -> Cell:
        if row := self._row_with(header):
            return row.cell(header)
        return Cell(header, self.own_cells.get(header, ""), frozenset())

    def refuse(self, header: str, cause: str) -> None:
        row = self._row_with(header)
        self.problems.append(f"{row.where if row else self.photograph} ({self.id}): {cause}")

    def _row_with(self, header: str) -> Record | None:
        return next((r for r in self.rows if header in r.cells or header == r.id_header), None)


@dataclass
class Gathered:
    source: str
    description: Description
    file: str
    """The description's name, for messages."""
    flags: Mapping[str, str] = field(default_factory=dict)
    """By key of the description, the flag that has set it."""
    cases: list[OwnCase] = field(default_factory=list)
    sheets: list[Member] = field(default_factory=list)
    headers: dict[str, dict[Member, None]] = field(default_factory=dict)
    """The sheets that have each column, other than those that name files."""
    id_headers: dict[str, None] = field(default_factory=dict)
    masks: dict[str, MaskSet] = field(default_factory=dict)
    """By target."""
    origins: list[Origin] = field(default_factory=list)
    passed: dict[Member, str] = field(default_factory=dict)
    """Why each file that is not used was passed over."""
    excluded: Counter[str] = field(default_factory=Counter)
    """How many cases the description leaves out, by reason."""
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What does not join up, which a partial build accepts."""

    def note(self, column: str, source: str, headers: Iterable[str] = (), files: int = 0) -> None:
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
            case.problems.append(
                f"{rival} and {member} are both the {target} mask of {case.id}. Keep one, or "
                f"{remedy}."
            )

    def _mask_set(self, target: str) -> MaskSet:
        table, columns = self.mask_table(target), (f"{target}_mask",)
        if table.values or table.threshold:
            return ValueMasks(columns, values=tuple(table.values), threshold=table.threshold)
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
