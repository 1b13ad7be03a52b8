"""Finds the B-scans among a folder's pictures, and keeps them apart from its photographs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from statistics import median_high

from eyesets._description.dicom_tags import may_be_dicom
from eyesets._description.draft.looks import Look, look_at
from eyesets._description.draft.pictures import alike, sample_of
from eyesets._description.draft.text import Draft
from eyesets._errors import EyesetsError
from eyesets._limits import MB
from eyesets._parallel import ordered_map
from eyesets._pictures.files import PICTURE_FORMATS, opened
from eyesets._sources.member import Member
from eyesets._text import counted

_MOST_HEADERS, _MOST_BYTES = 2000, 100 * MB
Scans = Mapping[Member, Look]
"""The pictures that are or may be B-scans."""


def draft_modality(draft: Draft, scans: Scans, photographs: Sequence[Member]) -> Collection[Member]:
    """Add the key `modality` for a folder with B-scans. Return the pictures that it leaves out."""
    if (written := draft.modality) and not photographs:
        return ()
    draft.modality = written or ("oct" if len(scans) > len(photographs) else "fundus")
    first = next(iter(scans))
    if photographs:
        draft.doubt(
            "two-modalities",
            first,
            f"looks like a B-scan, but {photographs[0]} does not. One column cannot hold both "
            f"kinds, so {counted(len(photographs), 'photograph')} and "
            f"{counted(len(scans), 'file')} of B-scans need a description each. This one is for "
            f"the {draft.noun}s.",
        )
    elif Look.B_SCAN not in scans.values():
        cause = 'may be an OCT B-scan. If it shows the fundus, change `modality` to "fundus".'
        draft.doubt("unclear-modality", first, cause)
    else:
        draft.top.comment(
            'The pictures are OCT B-scans. For pictures of the fundus, write "fundus".'
        )
    if not written:
        draft.top.key("modality", draft.modality)
    return photographs if draft.modality == "oct" else scans


def b_scans_among(pictures: Sequence[Member]) -> Scans:
    """Decode a few files of each group, and all files only if those few are of both kinds."""
    found: dict[Member, Look] = {}
    for group in _groups(pictures):
        sample = list(dict.fromkeys([group[0], *sample_of(group, 3), group[-1]]))
        if len(scans := _judged(sample)) == len(sample):
            found |= dict.fromkeys(group, median_high(scans.values()))
        elif scans:
            found |= _judged(group)
    return {member: found[member] for member in pictures if member in found}


def _groups(pictures: Sequence[Member]) -> Iterator[list[Member]]:
    """Yield the pictures whose paths and headers are alike, each group from small to large.

    In a large folder only the smallest files' headers are read, since B-scans are small.
    """
    by_size = sorted(pictures, key=lambda member: member.size)
    totals = accumulate(member.size for member in by_size[:_MOST_HEADERS])
    forms = {m: _form(m) for m, n in zip(by_size, totals, strict=False) if n <= _MOST_BYTES}
    for group in alike(by_size):
        by_form = defaultdict(list)
        for member in group:
            by_form[forms.get(member)].append(member)
        yield from by_form.values()


def _form(member: Member) -> object:
    if may_be_dicom(member):
        return None
    with suppress(EyesetsError), opened(member.peek(), member, PICTURE_FORMATS, "") as picture:
        return picture.mode, round(4 * picture.width / picture.height)
    return None


def _judged(pictures: Sequence[Member]) -> Scans:
    """Among B-scans, a grey picture that shows little is one too."""
    looks = dict(zip(pictures, ordered_map(look_at, pictures), strict=True))
    greys = [member for member in pictures if looks[member] > Look.PHOTOGRAPH]
    usual = median_high([looks[member] for member in greys] or [Look.GREY])
    if usual > Look.GREY:
        return dict.fromkeys(greys, usual)
    return {member: Look.B_SCAN for member in greys if looks[member] is Look.B_SCAN}
