"""Finds each volume's B-scans in order, whether they are numbered files or one file's frames."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from eyesets._columns.names import SLICE
from eyesets._errors import EyesetsError, Problem, UsageError, raise_all, refusal
from eyesets._parallel import ordered_map
from eyesets._pictures.dicom import PATIENT_TAG, SIDE_TAGS
from eyesets._plan.case_files import BScan, File, Volume
from eyesets._plan.names import stem
from eyesets._plan.patterns import shared_values
from eyesets._plan.roots import OUTSIDE, Root
from eyesets._sources.member import Member
from eyesets._text import counted
from eyesets._volumes.dicom import OTHER_OPHTHALMIC
from eyesets._volumes.frames import Frame, VolumeFile, may_hold_frames, open_volume
from eyesets._volumes.header import Place, Stated
from eyesets._volumes.order import AGAIN, are_placed, gaps_in, in_space, missing

Match = tuple[Member, Mapping[str, str]]
_Numbered = dict[int | None, list[Match]]
"""Every copy of each of a volume's files, by its number. A volume in one file has no number."""


class Volumes:
    """Reads the headers of the files that a pattern matches, and assembles their volumes."""

    def __init__(
        self,
        matches: Sequence[Match],
        pattern: str,
        roots: Mapping[Member, Root],
        stated: Stated,
        *,
        has_copies: bool,
    ) -> None:
        self._pattern, self._roots = pattern, roots
        self._stated, self._has_copies = stated, has_copies
        self._opened = _opened([m for m, _ in matches if may_hold_frames(m)], stated)
        self.passed = {m: why for m, fields in matches if (why := self._is_no_b_scan(m, fields))}
        """The matches that are left out, each with the reason."""
        self._matches = [match for match in matches if match[0] not in self.passed]

    def alone(self) -> Iterator[Volume]:
        """Yield each file as a volume, or the numbered files that have the same `{id}`."""

        def key(member: Member, fields: Mapping[str, str]) -> Hashable:
            if _number(fields) is None:
                values = member.location.plain_name.lower(), *shared_values(fields, fields)
                return values if self._has_copies else member
            named = {"id": _name_of(member, fields), "split": fields.get("split", "")}
            return shared_values(named, named)

        return self._grouped(key, None)

    def paired(self, known: Collection[str], count: int | None) -> Iterator[Volume]:
        """Yield as one volume the files that agree in the fields that the photographs have too."""

        def key(member: Member, fields: Mapping[str, str]) -> Hashable:
            names = [name for name in fields if name in known]
            if not names or SLICE in names:
                cause = "has no field in its pattern that ties it to a photograph."
                remedy = "Put a field such as {id} into both patterns, and {slice} only into this."
                raise UsageError(f"The B-scan {member} {cause} {remedy}")
            return *names, *shared_values(fields, names)

        return self._grouped(key, count, known)

    def _grouped(
        self, key: Callable[..., Hashable], count: int | None, known: Collection[str] = ()
    ) -> Iterator[Volume]:
        """Yield a volume for each key in each release, since releases may number differently."""
        releases: dict[object, dict[Hashable, _Numbered]] = defaultdict(dict)
        for match in self._matches:
            numbered = releases[self._roots.get(match[0], OUTSIDE)[0]].setdefault(key(*match), {})
            numbered.setdefault(_number(match[1]), []).append(match)
        for volumes in releases.values():
            may_start_at_1 = (len(volumes) > 1 or not count) and all(
                0 not in volume for volume in volumes.values()
            )
            for numbered in volumes.values():
                volume = self._volume_of(numbered, known)
                try:
                    first = int(may_start_at_1 or len(numbered) == count)
                    volume._scans.extend(self._b_scans(volume, numbered, first))
                except EyesetsError as error:
                    volume._problems.extend(error.problems)
                yield volume

    def _volume_of(self, numbered: _Numbered, known: Collection[str]) -> Volume:
        """Return a volume without its B-scans. A folder stands for numbered files."""
        (member, fields), *_ = next(iter(numbered.values()))
        name, location = _name_of(member, fields), member.location
        if None not in numbered:
            folder = replace(location, path=location.path.rpartition("/")[0])
            member = Member(folder, member.content)
        own = {n: text for n, text in fields.items() if n != SLICE and (n in known or not known)}
        return Volume(name, own if known else own | {"id": name}, [member], self._pattern)

    def _is_no_b_scan(self, member: Member, fields: Mapping[str, str]) -> str | None:
        opened = self._opened.get(member)
        if isinstance(opened, Problem) and opened.code == OTHER_OPHTHALMIC:
            return "it is a DICOM file of another kind than OCT"
        return "it has no B-scan's number" if SLICE in fields and _number(fields) is None else None

    def _b_scans(self, volume: Volume, numbered: _Numbered, first: int) -> Iterator[BScan]:
        rivals = [files for files in numbered.values() if files[1:] and not self._has_copies]
        if None in numbered and len(numbered) > 1:
            rivals.append([files[0] for files in numbered.values()])
        for (one, _), (other, _), *_ in rivals:
            cause = f"and {other} would hold the same B-scan of {volume.stem}."
            remedy = (
                "If they are of one volume, remove one. Otherwise give {id} another name in the "
                "pattern, so that all fields name the volume, as in {patient}/{eye}/{slice}.png."
            )
            raise refusal("scan-repeated", one, cause, remedy)
        numbers = sorted(numbered, key=lambda number: number or 0)
        frames = [(n, copies) for n in numbers for copies in self._frames(numbered[n])]
        places = [_place(copies[0]) for _, copies in frames]
        if None not in numbered:
            _check_files(volume, frames, places, first)
        order, distance = in_space(places, volume)
        scan = partial(BScan, _pattern=self._pattern, _bit_depth=self._stated.bit_depth)
        for slice, index in enumerate(order):
            (number, copies), id, scale = frames[index], volume.stem, places[index].scale
            fields, name = {**numbered[number][0][1], "id": id}, stem(copies[0])
            if number is None and len(frames) == 1:
                yield scan(name, fields, copies, id=id, _scale=scale._replace(slice=None))
                return
            if number is None:
                number = slice + self._stated.first_slice
                fields[SLICE], name = str(number), f"{id}_{number:03}"
            yield scan(
                name,
                fields,
                copies,
                id=f"{id}_{number:03}",
                _volume=volume,
                _slice=slice,
                _stored_at=index,
                _scale=scale._replace(slice=distance),
            )

    def _frames(self, files: Sequence[Match]) -> list[list[Member]]:
        """Return every copy of each frame. An ordinary picture is its own frame."""
        copies: list[Sequence[Member]] = []
        for member, _ in files:
            if isinstance(file := self._opened.get(member), Problem):
                raise EyesetsError(str(file), [file])
            if file and file.header.is_indexed:
                raise refusal("pixel-type", member, "has a palette.", "Save it as greys.")
            copies.append(file.frames() if file else [member])
        _check_lengths(copies)
        return list(map(list, zip(*copies, strict=True)))


def volumes_in(pattern: str) -> str:
    """Return the key under which `Files` keeps the volumes that pair with photographs."""
    return f"volumes in {pattern}"


def merged(volumes: Sequence[Volume]) -> list[BScan]:
    """Return the B-scans of a volume that several releases hold, each with all its copies."""
    raise_all([problem for volume in volumes for problem in volume._problems])
    first, *others = [volume._scans for volume in volumes] or [[]]
    if not others:
        return first
    _check_lengths([first, *others])
    return [
        replace(scan, _copies=[copy for same in (scan, *rest) for copy in same._copies])
        for scan, *rest in zip(first, *others, strict=True)
    ]


def mask_frames(file: File, volume: Volume, stated: Stated) -> list[Member]:
    """Return the frames of a file that holds the masks of a whole volume, in the B-scans' order."""
    scans, member = [scan._copies[0] for scan in volume._scans], file._copies[0]
    header = scans[0].file.header if isinstance(scans[0], Frame) else None
    masks = open_volume(member, replace(stated, axes=(header and header.axes) or stated.axes))
    frames: list[Member] = [*masks.frames()] if masks else [member]
    remedy = "Save one mask for each B-scan, and put {slice} into the masks' pattern."
    if file._copies[1:]:
        cause = f"and {file._copies[1]} both hold masks of {volume}."
        raise refusal("ambiguous-mask", member, cause, remedy)
    if len(frames) != len(scans):
        cause = f"holds {counted(len(frames), 'mask')}, but {volume} has {len(scans)} B-scans."
        raise refusal("mask-size", member, cause, remedy)
    anatomies = {header and header.anatomy, masks and masks.header.anatomy} - {None, ""}
    is_turned = masks and masks.header.is_overruled and not (header and header.is_overruled)
    if volume._is_reordered or is_turned or len(anatomies) > 1:
        cause = f"may not fit {volume}, whose B-scans are stored in another order or direction."
        raise refusal("unclear-axes", member, cause, remedy)
    return frames


def _opened(members: Iterable[Member], stated: Stated) -> dict[Member, VolumeFile | Problem | None]:
    def opened(member: Member) -> tuple[Member, VolumeFile | Problem | None]:
        try:
            return member, open_volume(member, stated)
        except EyesetsError as error:
            return member, error.problems[0]

    files = dict(ordered_map(opened, members, weight=lambda member: member.size))
    headers = {m: f.header for m, f in files.items() if isinstance(f, VolumeFile) and f.header.axes}
    # `axes` may correct all files, but it may also have been written for only some of them.
    if other := next((member for member in headers if not headers[member].is_overruled), None):
        cause = f"has spacings that contradict `axes`, although {other} fits that key."
        remedy = "Save all volumes with their axes in one order."
        for member in (member for member in headers if headers[member].is_overruled):
            files[member] = Problem("unclear-axes", str(member), cause, remedy)
    return files


def _number(fields: Mapping[str, str]) -> int | None:
    digits = re.findall("[0-9]+", fields.get(SLICE, ""))
    return int(digits[-1]) if digits else None


def _name_of(member: Member, fields: Mapping[str, str]) -> str:
    """Return the volume's `{id}`. Without one, its file, other fields or folder name it."""
    if _number(fields) is None:
        return fields.get("id", stem(member))
    others = "_".join(text for name, text in fields.items() if name not in (SLICE, "split"))
    return fields.get("id", others or member.location.folder[-1])


def _place(member: Member) -> Place:
    return member.file.header.places[member.index] if isinstance(member, Frame) else Place()


def _check_files(
    volume: Volume,
    frames: Sequence[tuple[int | None, Sequence[Member]]],
    places: Sequence[Place],
    first: int,
) -> None:
    """Check a volume with a file for each B-scan. Their headers overrule their names."""
    numbers, files = {number or 0 for number, _ in frames}, [copies[0] for _, copies in frames]
    if len(numbers) < len(frames):
        several = next(file for file in files if isinstance(file, Frame) and file.index)
        cause = "has several frames, but its pattern's {slice} says that it is one B-scan."
        raise refusal("several-pages", several, cause, "Remove {slice} from the pattern.")
    tags = (file.file.header.tags for file in files if isinstance(file, Frame))
    if len({tuple(map(found.get, (PATIENT_TAG, *SIDE_TAGS))) for found in tags}) > 1:
        cause = "has B-scans of different patients or eyes."
        raise refusal("mixed-volume", volume, cause, "Give each volume a folder of its own.")
    if not are_placed(places) and (gaps := gaps_in(numbers, first)):
        remedy = AGAIN + " If nothing is missing, number the B-scans from 0." * (gaps[0] == first)
        remedy += " A volume has to lie in one split." * ("split" in volume.fields)
        remedy += " If the numbers are no places in a volume, give that field another name."
        raise missing(volume, gaps, remedy, volume.stem)


def _check_lengths(copies: Sequence[Sequence[object]]) -> None:
    if other := next((scans for scans in copies if len(scans) != len(copies[0])), None):
        cause = f"and {other[-1]} end two copies of one volume, which differ in length."
        raise refusal("copies-differ", copies[0][-1], cause, "Remove the wrong copy.")
