"""Turns the plan of a user's own data into one that is safe to build."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from eyesets._columns.column import Column
from eyesets._columns.names import PATIENT, VOLUME_ID, Role
from eyesets._columns.oct import OCT_COLUMNS
from eyesets._columns.picture import NOUNS
from eyesets._columns.value import PATIENT_COLUMN
from eyesets._patients import identity
from eyesets._patients.copies import CopyFinder
from eyesets._patients.decision import Decision, decide
from eyesets._patients.doubts import has_a_date_or_record_number
from eyesets._patients.splits import draw_splits, split_warnings
from eyesets._patients.stand_ins import Key, check_key, key_path
from eyesets._patients.stored import stored_provenance
from eyesets._pictures.dicom import PATIENT_TAG
from eyesets._plan.plan import Plan, Private, by_volume
from eyesets._schema.about import About
from eyesets._schema.plan_table import Origin
from eyesets._store.manifest import Provenance
from eyesets._store.reuse import Copies
from eyesets._store.stand_in_table import StandIn, check_table, table_beside
from eyesets._text import counted, listing, printable, quoted, toml_line, with_and
from eyesets._workers import Workers


@dataclass
class Protected:
    """A plan without the columns that are left out. `give_stand_ins` completes it."""

    about: About
    plan: Plan
    private: Private
    decision: Decision
    joined: list[list[str]]
    """The groups of patients who share a drawn split because they have identical photographs."""
    disguised: list[str]
    """The identifying columns that hold stand-ins, since folds need them to keep cases together."""
    finder: CopyFinder
    key: Key | None = None

    @property
    def needs_a_key(self) -> bool:
        return bool(self.decision.hidden_ids or self.disguised)

    @property
    def secret(self) -> str | None:
        return self.key.for_records if self.key else None

    def check(self, out: Path) -> None:
        if self.needs_a_key:
            check_key(out)
            check_table(out)

    def give_stand_ins(self, out: Path) -> list[StandIn]:
        """Put the stand-ins into the cases, and return the rows of the table that explains them."""
        if not self.needs_a_key:
            return []
        self.check(out)
        key = self.key = Key.made_once()
        table = []
        for case in self.plan.cases:
            patient, volume = case.values.get(PATIENT), case.volume or case.values.get(VOLUME_ID)
            if case.id in self.decision.hidden_ids:
                case.stand_in = key.case(case.id)
            if volume and (VOLUME_ID in self.disguised or (case.volume and case.stand_in)):
                case.values[VOLUME_ID] = key.case(volume)
            if self.private.patient == "id" and case.stand_in:
                case.values[PATIENT] = key.case(case.volume or case.id)
            elif patient and PATIENT in self.disguised:
                case.values[PATIENT] = key.patient(patient)
            path, stored = case.photographs[0].location.path, case.values.get(PATIENT)
            table.append(StandIn(case.stand_in or case.id, case.id, path, stored, patient))
        return table

    def stored(self, printed: Provenance) -> Provenance:
        return stored_provenance(printed, self.plan, self.private, self.decision, self.key)

    def summary(self, out: Path | None) -> Iterator[str]:
        """Yield what the user should know about the decision. A dry run has no `out`."""
        private, headers = self.private, dict.fromkeys(self.decision.left_out.values())
        noun = self.about.columns_of().noun
        yield from private.remarks
        if dropped := [header for header in headers if private.drops(header)]:
            yield f"Not stored, because `drop` says so: {with_and(map(quoted, dropped))}."
        if telling := [header for header in headers if header not in dropped]:
            yield (
                f"Not stored, because {'they' if telling[1:] else 'it'} could identify a patient: "
                f"{with_and(map(quoted, telling))}. A line at the top of dataset.toml stores each "
                f"column that it lists:\n  {toml_line('keep', [*private.keep, *telling])}"
            )
        for name in self.disguised:
            yield f"`{name}` holds stand-ins for {quoted(self.decision.left_out[name])}."
        if hidden := len(self.decision.hidden_ids):
            cause = "" if private.ids else ", because their paths hold patients' details"
            yield f"`image_id` holds stand-ins for {counted(hidden, noun)}{cause}."
        shown = (case.id for case in self.plan.cases if case.id not in self.decision.hidden_ids)
        if not private.ids and (example := next(filter(has_a_date_or_record_number, shown), None)):
            yield (
                f"`image_id` holds file names such as {quoted(example)}. If they could identify "
                'patients, write ids = "stand-ins" at the top of dataset.toml.'
            )
        if out and self.needs_a_key:
            yield (
                f"{printable(str(table_beside(out)))} gives the file for each stand-in. It "
                "identifies patients, so do not share it."
            )
            yield f"Back up the key that made the stand-ins: {printable(str(key_path()))}"
        if self.joined:
            groups = (listing(map(printable, group), 4, " = ") for group in self.joined)
            link = f"an identical {noun}" + f" or one `{VOLUME_ID}`" * (
                VOLUME_ID in private.headers
            )
            yield (
                f"Patients or cases with {link} share a split. There "
                f"{'are' if self.joined[1:] else 'is'} {counted(len(self.joined), 'such group')}: "
                f"{listing(groups, between='; ')}. Check that no {noun} was misfiled."
            )


def protect(about: About, plan: Plan, workers: Workers, earlier: Copies | None = None) -> Protected:
    """Settle each case's patient and split, and leave out what could identify a patient."""
    assert plan.private
    private, cases = plan.private, plan.cases
    columns, origins, problems = list(about.columns), list(plan.table.origins), list(plan.problems)
    if private.patient is None:
        labels = {column.header for column in columns if column.role is Role.LABEL}
        candidates = {name: h for name, h in private.headers.items() if h not in labels}
        files = [first for first, *_ in by_volume(cases)]
        if identity.patients_from_dicom(cases):
            headers = {**private.headers, PATIENT: PATIENT_TAG}
            private = replace(private, patient="tag", headers=headers)
            columns.append(PATIENT_COLUMN)
            origins.append(_origin(PATIENT, "the DICOM tags", PATIENT_TAG))
            problems += identity.anonymised_tag(files, private.source)
        problems += identity.unnamed_patient(files, candidates, private)
    if private.patient in ("column", "tag"):
        where = next(origin.in_words for origin in origins if origin.column == PATIENT)
        problems += identity.ruined_numbers(cases, where)
        identity.join_spellings(cases)
    joined, unit = [], "volume" if any(case.volume for case in cases) else about.columns_of().noun
    finder = CopyFinder(earlier or {})
    if private.shares:
        joined = draw_splits(cases, private.shares, private.seed, finder, workers)
        each = "patient" if private.patient else unit
        origins.append(_origin("split", f"drawn for each {each}, with the seed {private.seed}"))
    cases = sorted(cases, key=lambda case: case.order)
    decision = decide(cases, private)
    if label := next((column for column in columns if column.name == private.folder_label), None):
        # The remedy for a patient who is not named settles this too, so only one is shown.
        problems = problems or [*identity.patients_as_classes(label, cases, private, decision)]
    groups = [PATIENT, VOLUME_ID] if OCT_COLUMNS[VOLUME_ID] in columns else [PATIENT]
    disguised = [name for name in groups if name in decision.left_out]
    unstored = decision.left_out.keys() - disguised
    for case in cases:
        case.values = {name: value for name, value in case.values.items() if name not in unstored}
        case.tags.clear()
    columns = [
        _explained(column, private, decision) for column in columns if column.name not in unstored
    ]
    origins = [origin for origin in origins if origin.column not in set(map(printable, unstored))]
    plan = replace(
        plan,
        cases=cases,
        table=plan.table.model_copy(update={"origins": origins}),
        notes=[*plan.notes, *split_warnings(cases, private.shares, unit)],
        problems=problems,
    )
    about = About.model_validate(dict(about) | {"columns": columns})
    return Protected(about, plan, private, decision, joined, disguised, finder)


def _origin(column: str, source: str, *headers: str) -> Origin:
    return Origin(split="all", column=column, source=source, headers=list(headers))


def _explained(column: Column, private: Private, decision: Decision) -> Column:
    if column.name == PATIENT and PATIENT in decision.left_out:
        return replace(column, meaning=f"A stand-in for the patient. {column.meaning}")
    if column.role is Role.ID and decision.hidden_ids:
        return replace(column, meaning=f"{column.meaning}, or a stand-in for it")
    if column.role is Role.PHOTOGRAPH and private.strips_metadata:
        return replace(column, meaning=f"The {NOUNS[column.modality]}, without its file's metadata")
    return column
