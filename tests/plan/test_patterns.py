"""A pattern matches as a plain search would, and takes no long time on a name that misses it."""

import re

from hypothesis import given
from hypothesis import strategies as st

from cases.clinic import build, column, shots
from eyesets._plan.patterns import regex_of

PIECES = ["*", "{a}", "{b}", "{c:2}", "_", "x", "/"]


def plain_search(pieces):
    parts = []
    for place, piece in enumerate(pieces):
        if piece[0] != "{":
            parts.append("[^/]*?" if piece == "*" else piece)
        elif piece in pieces[:place]:
            parts.append(f"(?P={piece[1]})")
        else:
            parts.append(f"(?P<{piece[1]}>[^/]{'{2}' if ':' in piece else '+?'})")
    return "".join(parts)


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), st.randoms(use_true_random=True))
def test_fields_hold_what_a_search_with_backtracking_finds(pieces, random):
    ours, theirs = re.compile(regex_of("".join(pieces))), re.compile(plain_search(pieces))
    for _ in range(300):
        path = "".join(random.choices("x_y/", [4, 4, 2, 1], k=random.randint(0, 9)))
        found, expected = ours.fullmatch(path), theirs.fullmatch(path)
        assert (found and found.groupdict()) == (expected and expected.groupdict())


def test_a_long_name_that_misses_a_pattern_of_many_wildcards_is_passed_over():
    """With backtracking, this would try more than 10**15 ways."""
    files = shots(f"{'a_' * 100}.jpg", f"{'a_' * 12}7x.jpg", f"{'dataset' * 35}/b.jpg")
    build(files, toml=f'photographs = "{"*_" * 12}{{id}}x.jpg"')
    assert list(column("image")) == ["7"]
