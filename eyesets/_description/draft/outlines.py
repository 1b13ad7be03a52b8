"""Finds the files of annotation tools in a folder, and drafts a mask for each of their labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from eyesets._description.draft.masks import draft_missing, mask_names
from eyesets._description.draft.paths import (
    field_values,
    folder_pattern,
    linked_masks,
    literal,
    with_split,
)
from eyesets._description.draft.text import Draft
from eyesets._description.files import FolderFiles
from eyesets._description.names import column_name, target_name
from eyesets._errors import EyesetsError
from eyesets._limits import OWN_SHEET_BYTES
from eyesets._patients.details import detail_in
from eyesets._pictures.outline_files import OutlineFile, parse_outlines
from eyesets._pictures.shapes import Fault, Outlines, label_key
from eyesets._plan.case_files import File
from eyesets._plan.names import stem
from eyesets._sheets.format import KnownIds
from eyesets._sources.kinds import OUTLINE_ENDING
from eyesets._sources.member import Member
from eyesets._text import counted, quoted


class FoundOutlines:
    """The files with a shape that can be filled, apart from those that have a use already."""

    def __init__(self, files: FolderFiles, pictures: Iterable[Member], used: Collection[Member]):
        self._parsed: dict[Member, OutlineFile] = {}
        for member in (m for m in files.paths if m not in files.matched and m not in used):
            with suppress(EyesetsError):
                if OUTLINE_ENDING.search(member.location.plain_name):
                    parsed = parse_outlines(member.peek(OWN_SHEET_BYTES), member)
                    self._parsed |= {member: parsed} if _labels(parsed.pictures) else {}
        stems = {stem(member) for member in pictures} if self._parsed else ()
        named = linked_masks(self.singles, [File(name, {"id": name}, []) for name in stems])
        ids = KnownIds(stems)
        self.members = set[Member]().union(*named.values()) | {
            member
            for member, parsed in self._parsed.items()
            if any(ids.find(picture.picture) for picture in parsed.pictures)
        }
        """The files that are clearly about pictures. Another list of pairs may be a sheet."""

    @property
    def singles(self) -> list[Member]:
        return [member for member, parsed in self._parsed.items() if not parsed.is_list]

    def leave_out(self, used: set[Member]) -> None:
        self._parsed = {m: parsed for m, parsed in self._parsed.items() if m not in used}
        self.members -= used

    def doubt(self, draft: Draft) -> None:
        if self.members:
            cause = "holds outlines of the photographs, but nothing says which masks they give."
            draft.doubt("unnamed-outlines", min(self.members, key=str), cause)

    def propose(
        self,
        draft: Draft,
        linked: Mapping[str, list[Member]],
        photographs: Sequence[File],
        taken: Collection[str],
    ) -> None:
        """Add a table for each label. `linked` has the files for one picture, by their pattern."""
        groups = self._grouped_lists(photographs)
        groups |= {(pattern,): members for pattern, members in linked.items()}
        bare = {patterns: OUTLINE_ENDING.sub("", patterns[0]) for patterns in groups}
        names = mask_names(list(bare.values()), taken)
        pictures = {k: [p for m in groups[k] for p in self._parsed[m].pictures] for k in groups}
        labels = {patterns: _labels(found) for patterns, found in pictures.items()}
        uses = Counter([*taken, *(_name(n) for found in labels.values() for n, *_ in found if n)])
        given = set(taken)
        for patterns in sorted(groups):
            of_files = names[bare[patterns]]
            for spellings, count in labels[patterns].items():
                # Repeated, the label is judged by its own text, and not as a rare value.
                if (label := spellings[0]) and detail_in("label", [(None, label)] * 3):
                    draft.top.confirm(
                        f"No mask is proposed for the label {quoted(label)}, because it looks like "
                        "a patient's detail."
                    )
                    continue
                name = _name(label) if label else of_files
                name = f"{name}_{of_files}" if label and uses[name] > 1 else name
                while name in given:
                    name += "_2"
                given.add(name)
                table = draft.table("masks", name)
                table.confirm(
                    f"Found {counted(count, 'outline')}"
                    + (f" with the label {quoted(label)}" if label else "")
                    + f", to be stored as {name}_mask. If that is not the structure's name, change "
                    "it in the brackets above. If the mask is not needed, delete this table."
                )
                table.patterns("files", patterns)
                if label:
                    table.key("values", spellings)
                drawn = sum(bool(picture.shapes) for picture in pictures[patterns])
                draft_missing(table, len(photographs) - drawn, "outline")

    def _grouped_lists(self, photographs: Sequence[File]) -> dict[tuple[str, ...], list[Member]]:
        """Join the files for many pictures, unless they share a picture as two observers' do."""
        by_pattern, fields = defaultdict(list), field_values(photographs)
        names_repeat = len({file.stem for file in photographs}) < len(photographs)
        for member in (m for m in self.members if self._parsed[m].is_list):
            pattern = folder_pattern(member, fields) + literal(member.location.name)
            by_pattern[with_split(pattern) if names_repeat else pattern].append(member)
        groups: list[tuple[list[str], set[str]]] = []
        for pattern, members in sorted(by_pattern.items()):
            names = {p.picture for m in members for p in self._parsed[m].pictures if p.shapes}
            if not (group := next((g for g in groups if g[1].isdisjoint(names)), None)):
                groups.append(group := ([], set()))
            group[0].append(pattern)
            group[1].update(names)
        return {tuple(ps): [m for p in ps for m in by_pattern[p]] for ps, _ in groups}


def _labels(pictures: Iterable[Outlines]) -> dict[tuple[str | None, ...], int]:
    """Count the shapes that can be filled, by all the spellings of their label."""
    shapes = (shape for picture in pictures for shape in picture.shapes)
    counts = Counter(label for label, shape in shapes if not isinstance(shape, Fault))
    groups: dict[str, list[str | None]] = defaultdict(list)
    for label in counts:
        # A column's name drops signs and some scripts, which may be all that tells labels apart.
        is_plain = re.fullmatch(r"[a-z0-9]+(?:[ _-]+[a-z0-9]+)*", key := label_key(label))
        groups[_name(key) if is_plain else key].append(label)
    return {
        tuple({label_key(label): label for label in group}.values()): sum(counts[n] for n in group)
        for group in groups.values()
    }


def _name(label: str) -> str:
    """Only masks called `disc` and `cup` are known to lie one inside the other."""
    return target_name(re.sub(r"^(?:has(?:_|$))+|^optic_?(?=dis|cup)", "", column_name(label)))
