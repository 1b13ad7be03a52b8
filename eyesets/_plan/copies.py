"""Decides which files of the sources are the dataset's, and says why the others are not."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from eyesets._errors import EyesetsError, option
from eyesets._pictures.files import read_photograph
from eyesets._pictures.fingerprints import fingerprint_of
from eyesets._plan.patterns import Patterns
from eyesets._plan.releases import PHOTOGRAPHS, Dataset, Sibling
from eyesets._plan.roots import Placed, Root, is_at, place_files
from eyesets._schema.about import About
from eyesets._sheets.records import Record
from eyesets._sources.kinds import ANY_SHEET_SUFFIX, PICTURE_ENDING
from eyesets._sources.member import Member

_FIRST_LOOKED_AT = 5


@dataclass
class Copies:
    """The files that `Files` finds under the keys of a dataset's releases."""

    placed: list[Placed] = field(default_factory=list)
    named_sheets: list[Member] = field(default_factory=list)
    """The sheets outside all releases that the user has named as sources."""
    passed: dict[Member, str] = field(default_factory=dict)
    """The reason why each file that resembles the dataset's is not used."""
    described: list[Member] = field(default_factory=list)
    """The description's own file, and the sheets and masks that it gives."""
    rows: Mapping[str, Sequence[Record]] = field(default_factory=dict)
    """By id, the rows that a description has found for each case."""


def find_copies(members: Sequence[Member], dataset: Dataset, about: About) -> Copies:
    if not dataset.RELEASES:
        return Copies()
    placed = place_files(members, dataset)
    copies, taken = own_copies(placed, dataset, about), {item.member for item in placed}
    foreign: dict[str, Patterns] = {_belongs_to(s, about): s.paths for s in dataset.SIBLINGS}
    if about.challenge:
        reason = "named like a submission to the challenge. If it is the ground truth, rename it."
        foreign[reason] = [f"{name[:-4]}*" for name in about.challenge.sheets]
    for member in (member for member in members if member not in taken):
        location, stem = member.location, PurePosixPath(member.location.name).stem
        is_sheet = location.is_named and re.search(ANY_SHEET_SUFFIX, member.key)
        id = dataset.IDS and PICTURE_ENDING.search(member.key) and dataset.IDS.find(stem)
        if not (is_sheet or (id and id.lower() in stem.lower())):
            continue
        if reasons := [text for text, paths in foreign.items() if is_at(location, paths)]:
            copies.passed[member] = reasons[0]
        elif is_sheet:
            copies.named_sheets.append(member)
        else:
            copies.passed[member] = (
                f"outside every release of {about.title}. If they are its masks, give their folder "
                "the name that it has in a release, and name it as a source. For a whole copy in "
                f"other folders, pass {option('description', 'FILE.toml')}."
            )
    return copies


def own_copies(placed: Sequence[Placed], dataset: Dataset, about: About) -> Copies:
    """Leave out each root whose photographs are a sibling's, or are a processed copy."""
    photographs: dict[Root, list[Placed]] = defaultdict(list)
    for item in placed:
        if item.key == PHOTOGRAPHS:
            photographs[item.root].append(item)
    owners = {root: _owner(items, dataset, about) for root, items in photographs.items()}
    sources = {
        root: {i.member.location.source for i in items} for root, items in photographs.items()
    }
    has_originals = set().union(*(sources[root] for root in owners if owners[root] is True))
    reasons = {}
    for root, owner in owners.items():
        if isinstance(owner, Sibling):
            reasons[root] = _belongs_to(owner, about)
        elif owner is False and sources[root] <= has_originals:
            reasons[root] = (
                f"a copy whose photographs do not have {about.title}'s sizes. To use it all the "
                "same, name its folder as a source."
            )
    return Copies(
        [item for item in placed if item.root not in reasons],
        passed={item.member: reasons[item.root] for item in placed if item.root in reasons},
    )


def _belongs_to(sibling: Sibling, about: About) -> str:
    return f"{sibling.name}'s data, and not {about.title}'s."


def _owner(photographs: Sequence[Placed], dataset: Dataset, about: About) -> Sibling | bool | None:
    """Return the sibling that has these photographs, or else whether they have the right sizes.

    A few of them are read. If none can be read, the result is None.
    """
    if not (dataset.SIBLINGS or dataset.SIZES):
        return None
    on_record, splits = about.fingerprints.photographs, dataset.IDS.splits if dataset.IDS else {}
    by_split: dict[str, list[Placed]] = defaultdict(list)
    for item in photographs:
        by_split[splits.get(item.fields["id"], "")].append(item)
    sample = [item for item in photographs if item.fields["id"] in on_record]
    sample += (item for items in by_split.values() for item in items[:_FIRST_LOOKED_AT])
    votes: Counter[Sibling | bool] = Counter()
    for item in sample:
        with suppress(EyesetsError):  # A broken file is reported when its case is read.
            id, data = item.fields["id"], item.member.peek()
            if (fingerprint := fingerprint_of(data)) == on_record.get(id):
                return True
            if hashed := [s for s in dataset.SIBLINGS if fingerprint in s.fingerprints]:
                return hashed[0]
            size = read_photograph(data, item.member).size
            sized = (s for s in dataset.SIBLINGS if size in s.sizes.get(splits.get(id, ""), ()))
            votes[next(sized, size in dataset.SIZES)] += 1
    return votes.most_common(1)[0][0] if votes else None
