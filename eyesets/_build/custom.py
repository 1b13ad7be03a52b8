"""`eyesets build custom`."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from eyesets._arguments import StrPath, flattened, user_path
from eyesets._build.read_case import Case, row_of
from eyesets._build.write import Shape, source_files, write_folder
from eyesets._console import log, progress
from eyesets._discover.own_cases import CustomCase, join_files
from eyesets._discover.own_files import target_name
from eyesets._discover.own_folder import Description
from eyesets._errors import EyesetsError, UsageError, one_per_cause, option, raise_all
from eyesets._parallel import ordered_map
from eyesets._pictures.files import check_photograph
from eyesets._pictures.own_masks import MaskReader
from eyesets._schema.about import Licence
from eyesets._schema.columns import SPLITS, Row
from eyesets._schema.plan_table import PlanTable
from eyesets._sources.member import Location
from eyesets._sources.walk import Interest, Sources
from eyesets._store.manifest import Format, Provenance, Skipped, Source
from eyesets._store.ownership import refuse_inside
from eyesets._text import listing, printable, quoted

MaskFolders = Mapping[str, StrPath] | str | Sequence[str]

RELEASE = "a folder of your own"
_LICENCE = Licence(
    hub_id="unknown",
    name="none is claimed",
    restriction="These photographs are private, and may be those of patients.",
)
_EVERYTHING = Interest(reads=lambda _: True, knows=lambda _: False, needs=lambda _: False)


class CustomBuild:
    def __init__(
        self,
        sources: Sequence[StrPath],
        mask: MaskFolders | None,
        label: str | None,
        *,
        partial: bool,
        skip_invalid: bool,
    ) -> None:
        if len(sources) != 1:
            raise UsageError("A custom build takes one folder, which holds your photographs.")
        root = _absolute(sources[0])
        if not root.exists():
            raise EyesetsError(f"{printable(str(sources[0]))} does not exist. Check the path.")
        folders = _mask_folders(root, mask or {})
        self._paths = [root, *(path for path in folders if not path.is_relative_to(root))]
        self._partial, self._skip_invalid = partial, skip_invalid
        self._sources = Sources(self._paths, _EVERYTHING)
        try:
            places = {Location.of_source(path).parts: name for path, name in folders.items()}
            self._plan = plan = join_files(self._sources.members, places, printable(root.name))
            self._description = Description(plan, label)
        except BaseException:
            self.close()
            raise
        if empty := [name for name in folders.values() if name not in plan.targets()]:
            plan.gaps.append(f"The folder for {listing(empty)} has no mask of any photograph.")
        self.table = PlanTable(origins=self._description.origins, passed_over=plan.passed_over)
        self._cases = sorted(plan.cases.values(), key=lambda case: SPLITS.index(str(case.split)))
        self._masks = MaskReader(
            {t: [c.masks[t] for c in self._cases if t in c.masks] for t in plan.targets()}
        )
        self._noticed: dict[str, list[str]] = defaultdict(list)

    def close(self) -> None:
        self._sources.close()

    def problems(self) -> list[str]:
        remedy = f"Correct the names, or pass {option('partial')} to build what is there."
        gaps = [] if self._partial else [f"{gap} {remedy}" for gap in self._plan.gaps]
        problems = [*gaps, *self._masks.mixed_backgrounds()]
        invalid = self._invalid()
        if not self._skip_invalid or len(invalid) == len(self._cases):
            problems += one_per_cause((case.id, text) for case in invalid for text in case.problems)
        return problems

    def write(self, folder: Path, format: Format, workers: int) -> None:
        refuse_inside(folder, self._paths)
        about, sizes = self._description.about(), Counter(str(c.split) for c in self._cases)
        shape = Shape(about, format, list(about.configs), sizes, workers=workers)
        write_folder(folder, shape, self._rows(workers), self._provenance)

    def _invalid(self) -> list[CustomCase]:
        return [case for case in self._cases if case.problems]

    def _rows(self, workers: int) -> Iterator[tuple[str, Row]]:
        """After a problem the other cases are still read, so that all are listed at once."""
        is_sound = not self.problems()
        results = ordered_map(self._read, self._cases, workers, lambda case: case.photograph.size)
        shown = progress(results, "Building", len(self._cases), "case")
        for (row, warnings), case in zip(shown, self._cases, strict=True):
            for warning in warnings:
                self._noticed[warning].append(case.id)
            is_sound &= row is not None or self._skip_invalid
            if row is not None and is_sound:
                yield str(case.split), row
        invalid = [case.id for case in self._invalid()]
        would_help = not self._skip_invalid and 0 < len(invalid) < len(self._cases)
        remedy = f"Or pass {option('skip_invalid')} to leave out {listing(invalid)}."
        raise_all(self.problems(), remedy if would_help else "")

    def _read(self, planned: CustomCase) -> tuple[Row | None, list[str]]:
        if planned.problems:
            return None, []
        try:
            photograph = planned.photograph.read()
            size, fields = check_photograph(photograph, planned.photograph)
            case = Case(planned.id, str(planned.split), "", size, planned.values, {})
            for name, member in planned.masks.items():
                masks = self._masks.read(name, member, size, planned.mask_foreground)
                if twice := masks.keys() & case.masks.keys():
                    raise EyesetsError(f"{member} is a second `{min(twice)}`. Keep one.")
                case.masks.update(masks)
        except EyesetsError as error:
            planned.problems.append(str(error))
            return None, []
        disc, cup = case.masks.get("disc_mask"), case.masks.get("cup_mask")
        if disc is not None and cup is not None and (cup > disc).any():
            case.masks["disc_mask"] = disc | cup
            case.warnings.append("The disc mask did not include the whole cup, which was added")
        if fields:
            case.warnings.append(
                f"Photographs carry {' and '.join(fields)}, which may name a patient and is stored "
                "with them"
            )
        return row_of(case, self._description.columns, photograph, None), case.warnings

    def _provenance(self) -> Provenance:
        warnings = [
            *self._sources.unopened,
            *self._plan.warnings,
            *self._plan.gaps,
            *self._masks.odd_blanks(),
            *(f"{warning}: {listing(ids)}." for warning, ids in self._noticed.items()),
        ]
        for warning in warnings:
            log.warning("%s", warning)
        files = source_files(self._sources.members)
        return Provenance(
            synthetic=False,
            partial=bool(self._plan.gaps),
            source=Source(releases=[RELEASE], licence=_LICENCE, files=files, unknown_files=0),
            plan=self.table,
            warnings=warnings,
            skipped=[Skipped(id=case.id, reasons=case.problems) for case in self._invalid()],
        )


def _mask_folders(root: Path, given: MaskFolders) -> dict[Path, str]:
    """The target of each folder, which is looked for in the source first."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [str(text).partition("=") for text in flattened([given])]
        pairs = [(name, folder) for name, _, folder in texts]
    folders = {}
    for name, folder in pairs:
        if not (name and folder):
            raise UsageError(f"A folder of masks is named as TARGET=FOLDER, not {quoted(name)}.")
        places = (_absolute(root / user_path(folder)), _absolute(folder))
        found = next((place for place in places if place.is_dir()), None)
        if found is None or root.is_relative_to(found):
            raise EyesetsError(f"{printable(str(folder))} is no folder of masks. Check the path.")
        folders[found] = target_name(name)
    return folders


def _absolute(path: StrPath) -> Path:
    return Path(os.path.abspath(user_path(path)))  # noqa: PTH100 - a link keeps its own name
