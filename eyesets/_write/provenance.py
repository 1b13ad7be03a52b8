"""Identifies the files that a build has read."""

import hashlib
from collections.abc import Iterable
from itertools import groupby

from eyesets._folder.manifest import SourceFile
from eyesets._sources.member import Member
from eyesets._text import printable


def source_files(members: Iterable[Member]) -> list[SourceFile]:
    read = [member for member in members if member.crc32 is not None]
    by_source = groupby(read, lambda member: member.location.source)
    return [_identity(name, list(found)) for name, found in by_source]


def _identity(name: str, members: list[Member]) -> SourceFile:
    lines = sorted(f"{m.location.path!a} {m.size} {m.crc32}\n" for m in members)
    return SourceFile(
        name=printable(name),
        members=len(members),
        bytes=sum(member.size for member in members),
        fingerprint=hashlib.sha256("".join(lines).encode()).hexdigest(),
    )
