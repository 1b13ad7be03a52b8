"""The one rule that finds a prediction's column in a sheet.

It is the column that `--column` names. Otherwise it is the one with a header that the manual or the
challenge shows. Otherwise it is the only column that could hold it. Otherwise the command stops.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from eyesets._errors import EyesetsError, Problem
from eyesets._patients.stand_ins import is_stand_in
from eyesets._score.frames import SUBMITTED
from eyesets._score.predictions import Predictions
from eyesets._score.rules import Rules
from eyesets._score.stated import stating
from eyesets._score.task import Choice, Form, SheetTask
from eyesets._sheets.cells import Cell, CellError, word
from eyesets._sheets.format import ROUNDED_IDS
from eyesets._sheets.grids import cell_at
from eyesets._sheets.headers import header_key
from eyesets._sheets.readings import Columns, Table
from eyesets._sources.member import Member
from eyesets._text import listing, printable, quoted

Match = tuple[Form, Columns]
_MOST_RIVALS = 6
_BOOKKEEPING = ("split", "fold", "kfold", "seed", "epoch", "index")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+|[0-9]{11,}(?:[.,]0+)?")
_FRACTION = re.compile(r"[0-9]\.[0-9]")


def add_sheets(given: Predictions, rules: Rules, members: Iterable[Member]) -> list[Member]:
    """Add the sheets' predictions, or why they have none. Return the text files that are none."""
    sheets, logs = [], []
    for member in members:
        may_be_a_log = member.key.endswith(".txt") and not member.location.is_named
        try:
            tables = rules.tables(member)
        except EyesetsError as error:
            tables = []
            given.problems += [(str(member), each) for each in error.problems if not may_be_a_log]
        if may_be_a_log and not any(table.id_columns for table in tables):
            logs.append(member)
        else:
            sheets += [_Sheet(given, rules, member, table) for table in tables]
    sheets = [sheet for sheet in sheets if sheet.has_ids()]
    unread = [sheet for sheet in sheets if not sheet.add_by_headers()]
    # A folder may hold other sheets with ids, so these are never asked for a task that is given.
    lacking = [t for t in rules.sheet_tasks if t.name in rules.labelled - given.tasks.keys()]
    for sheet in sheets:
        if sheet in unread:
            sheet.add_the_only_column(lacking)
        else:
            sheet.warn_of_unread_columns(lacking)
    return logs


class _Sheet:
    """One worksheet among a model's predictions."""

    def __init__(self, given: Predictions, rules: Rules, member: Member, table: Table) -> None:
        self.given, self.rules, self.member, self.table = given, rules, member, table
        self.where, tasks = table.grid.where, rules.sheet_tasks
        self.named = {
            t: list(self._matches(t.named_forms(rules.stated), header_key)) for t in tasks
        }
        taken = {index for each in self.named.values() for _, columns in each for index in columns}
        self.shown = {
            task: [m for m in self._matches(task.shown_forms(), word) if taken.isdisjoint(m[1])]
            for task in tasks
        }

    def has_ids(self) -> bool:
        """Return whether one column holds the ids. If not, record why the sheet is not read."""
        table, id, example = self.table, self.rules.columns.id, self.rules.example_id
        self.given.titles += table.headers
        if (titles := table.titles(table.id_columns))[1:]:
            cause = f"has ids under {listing(map(quoted, titles))}, and they name different cases."
            self._stop("unclear-column", cause, [{id: title} for title in titles])
        elif not titles:
            remedy = f"Correct the ids, or name their column with {stating({id: 'HEADER'})}."
            if is_stand_in(example):
                remedy += " An `original_id` from the build's table of stand-ins also names a case."
            cause = f"no column clearly holds ids like {printable(example)}"
            self._pass_over("no-id-column", cause, remedy)
        return len(titles) == 1

    def add_by_headers(self) -> bool:
        """Add each task whose headers are named or shown. Return whether there is such a task."""
        first = {t: [m for m in each if m[0] is each[0][0]] for t, each in self.shown.items()}
        matches = {t: self.named[t] or first[t] for t in first if self.named[t] or first[t]}
        self._add(matches)
        return bool(matches)

    def add_the_only_column(self, tasks: Sequence[SheetTask]) -> None:
        found = [(task, choice) for task in tasks for choice in self._possible(task)]
        if not (namings := self._namings(tasks)):
            truths = [self._words(choice.columns) for _, choice in found]
            cause = f"{truths[0]} equals the truth" if truths else "no header names a prediction"
            options = (task.how_to_name for task in self.rules.sheet_tasks)
            remedy = f"If it does hold a prediction, pass {' or '.join(options)}."
            self._pass_over("no-column", cause, remedy if self.shown else "Give masks as files.")
        elif len(found) == 1 and self._is_the_only_one(*found[0]):
            self._add({task: [(Form((), None), choice.columns)] for task, choice in found})
        else:
            cause = "has no header that names the prediction."
            self._stop("unclear-column", cause, namings, *(task for task, _ in found))

    def warn_of_unread_columns(self, tasks: Sequence[SheetTask]) -> None:
        """Beside other predictions, a further column may be anything, such as their confidence."""
        read = [task for task in self.shown if self.named[task] or self.shown[task]]
        if not (tasks := [task for task in tasks if task not in read]):
            return
        truths = tuple(
            n for t in read for c in self._possible(t) if t.is_truth(c) for n in c.columns
        )
        unread = {}
        for task in tasks:
            namings = self._namings([task], truths)[:_MOST_RIVALS]
            parts = (h for form in task.shown_forms() for each in form.headers for h in each)
            if not namings and self.table.columns_titled(parts):  # Such as an x without its y.
                namings = [dict.fromkeys(task.columns, "HEADER")]
            if namings:
                unread[f"`{task.name}`"] = " or ".join(map(stating, namings))
        if unread:
            first, *others = unread
            self.given.warnings.append(
                f"{self.where} lacks the headers for {first}, so that is not scored. If the sheet "
                f"does predict it, pass {unread[first]}."
                + f" The sheet also lacks the headers for {listing(others)}."
                * bool(others)
            )

    def _namings(self, tasks: Sequence[SheetTask], but: Columns = ()) -> list[dict[str, str]]:
        """Return the `--column` for each choice that could hold a task, and is not the truth."""
        found = ((t, c) for t in tasks for c in self._possible(t, but) if not t.is_truth(c))
        return [task.naming(self.table.titles(choice.columns)) for task, choice in found]

    def _matches(self, forms: Iterable[Form], key: Callable[[str], str]) -> Iterator[Match]:
        for form in forms:
            each = (self.table.columns_titled(headers, key) for headers in form.headers)
            for columns in islice(product(*each), _MOST_RIVALS):
                if len(set(columns)) == len(columns):
                    yield form, columns

    def _add(self, matches: dict[SheetTask, list[Match]]) -> None:
        given, table, name, used = self.given, self.table, self.member.location.name, list[int]()
        for task in matches:
            try:
                if (choice := self._chosen(task, matches[task])) is None:
                    continue
                rest = tuple(index for index in self._free(task) if index not in choice.columns)
                given.warnings += task.check(table, choice, self.rules.stated, rest)
            except EyesetsError as error:
                given.problems += [(self.where, problem) for problem in error.problems]
                continue
            used += (index for _, columns in matches[task] for index in columns)
            source = f"{name} ({', '.join(table.titles([*table.id_columns, *choice.columns]))})"
            is_native = self.member.content.comment == SUBMITTED
            for id, where, value, problem in choice.readings:
                given.add(task.name, id, value, where, source, is_native=is_native)
                given.problems += [(id, problem)] if problem else []
        if used:
            given.read_titles.update(table.titles([*table.id_columns, *used]))
            for problem in table.stray_rows(used):
                remedy = self._remedy_for_ruined_ids(*table.id_columns) or problem.remedy
                given.problems.append((self.where, replace(problem, remedy=remedy)))
            given.warnings += table.grid.doubts()
            if unread := [quoted(table.headers[n]) for n in table.value_columns if n not in used]:
                given.notes.append(f"Not read from {printable(name)}: {listing(unread, 30)}.")

    def _remedy_for_ruined_ids(self, index: int) -> str:
        """Return a remedy if an id that names no case looks like a spreadsheet's rounded number."""
        rows = zip(self.table.id_columns[index], self.table.body, strict=True)
        strays = (cell_at(cells, index) for id, (_, cells) in rows if id is None)
        return ROUNDED_IDS * any(map(_ROUNDED.fullmatch, strays))

    def _chosen(self, task: SheetTask, matches: Sequence[Match]) -> Choice | None:
        """Return the reading of the matching columns, or stop if other columns could be meant."""
        choice, *rivals = (task.read(self.table, form, columns) for form, columns in matches)
        is_vague, is_truth = matches[0][0].is_vague, task.is_truth(choice) and not self.named[task]
        if is_vague or is_truth:
            rivals += (c for c in self._possible(task, choice.columns) if not task.is_truth(c))
        rivals = [rival for rival in rivals if rival.values != choice.values]
        others = [rival.columns for rival in rivals]
        if is_vague:
            others += self._unread(task, choice, _wrapped_numbers, *[Cell.number] * is_truth)
        if not others:
            return choice
        own, rest = self._words(choice.columns), listing(map(self._words, others))
        code, cause = "unclear-column", f"may have the prediction in {own} or in {rest}."
        if is_truth:
            code = "truth-as-prediction"
            cause = f"has the truth itself in {own}, so the prediction may be in {rest}."
        namings = [task.naming(self.table.titles(each.columns)) for each in (*rivals, choice)]
        self._stop(code, cause, namings, task)
        return None

    def _is_the_only_one(self, task: SheetTask, choice: Choice) -> bool:
        others = self._unread(task, choice, Cell.number, _wrapped_numbers)
        return task.needs_no_header(self.table, choice) and not others

    def _unread(
        self, task: SheetTask, choice: Choice, *parsers: Callable[[Cell], object]
    ) -> list[Columns]:
        """Return the columns of numbers that may be a prediction in a form that is not read."""
        known = {index for each in (choice, *self._possible(task)) for index in each.columns}
        rest = [index for index in self._free(task) if index not in known]
        found = (task.read(self.table, Form((), parse), (n,)) for n in rest for parse in parsers)
        return [each.columns for each in found if each.is_readable]

    def _free(self, task: SheetTask) -> list[int]:
        """Return the columns whose headers do not show that they hold something else."""
        names = [*_BOOKKEEPING, *(c.name for c in self.rules.columns if c.name != task.name)]
        taken = set(self.table.columns_titled(names))
        for other in self.shown.keys() - {task}:
            taken.update(*(columns for _, columns in self.named[other] + self.shown[other]))
        return [index for index in self.table.value_columns if index not in taken]

    def _possible(self, task: SheetTask, but: Columns = ()) -> list[Choice]:
        """Return each free column, or run of free columns, that could hold the task."""
        free, found = [index for index in self._free(task) if index not in but], []
        for form in task.open_forms():
            runs = zip(*(free[start:] for start in range(len(form.headers))), strict=False)
            found += [c for run in runs if (c := task.read(self.table, form, run)).is_readable]
            truths = {
                index for choice in found if task.is_truth(choice) for index in choice.columns
            }
            free = [index for index in free if index not in truths]
        return found

    def _stop(
        self, code: str, cause: str, namings: Sequence[dict[str, str]], *tasks: SheetTask
    ) -> None:
        remedy = f"To choose, pass {' or '.join(map(stating, namings[:_MOST_RIVALS]))}."
        remedy = " ".join([remedy, *dict.fromkeys(task.hint for task in tasks)])
        problem = Problem(code, self.where, f"{cause} {self.table.headers_in_words}", remedy)
        self.given.problems.append((self.where, problem))

    def _pass_over(self, code: str, cause: str, remedy: str) -> None:
        cause = f"is passed over, since {cause}. {self.table.headers_in_words}"
        self.given.passed_over.append(Problem(code, self.where, cause, remedy))

    def _words(self, columns: Columns) -> str:
        return quoted(", ".join(self.table.titles(columns)))


def _wrapped_numbers(cell: Cell) -> str:
    """Accept a text that has a fraction in it, such as `tensor(0.75)`, `[0.2, 0.8]` or `75.3%`."""
    if _FRACTION.search(cell.text):
        try:
            cell.number()
        except CellError:
            return cell.text
    raise CellError(str(cell))
