"""Joins groups that share a member."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def joined_groups(groups: Iterable[Sequence[T]]) -> list[list[T]]:
    """Merge the groups that share a member. Groups and members keep their order of appearance."""
    leader: dict[T, T] = {}

    def root(member: T) -> T:
        while leader.setdefault(member, member) != member:
            leader[member] = leader[leader[member]]
            member = leader[member]
        return member

    for first, *others in groups:
        top = root(first)
        for other in others:
            leader[root(other)] = top
    joined = defaultdict(list)
    for member in leader:
        joined[root(member)].append(member)
    return list(joined.values())
