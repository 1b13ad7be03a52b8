"""The projections lose no match, and spare nearly all other pairs the exact comparison."""

import io

import numpy as np
import pytest

from eyesets._audit import search
from eyesets._audit.signature import Signature
from eyesets._audit.sketch import candidates, sketches_of

LENGTH = 3796


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def alike(patterns, similarity, random):
    """Return patterns with exactly this similarity. Every second one is mirrored."""
    other = random.normal(size=patterns.shape)
    other = unit(other - (other * patterns).sum(axis=1, keepdims=True) * patterns)
    found = similarity * patterns + (1 - similarity**2) ** 0.5 * other
    found[::2, LENGTH // 2 :] *= -1
    return found


def of_one_camera(count, random):
    """Unrelated patterns have a similarity of about 0.15 here, which is twice that of real ones."""
    shared = unit(random.normal(size=(1, LENGTH)))
    return unit(0.42 * shared + unit(random.normal(size=(count, LENGTH))))


@pytest.mark.parametrize("least", [0.5, 0.7])
def test_pairs_that_only_just_match_are_kept_and_few_others(least):
    random = np.random.default_rng(0)
    ours = of_one_camera(1000, random)
    rows, columns = candidates(sketches_of(ours), sketches_of(alike(ours, least, random)), least)
    assert np.count_nonzero(rows == columns) >= 999
    assert np.count_nonzero(rows != columns) < 10


def test_matches_are_found_within_and_between_blocks(monkeypatch):
    monkeypatch.setattr(search, "_BLOCK", 50)
    random = np.random.default_rng(0)
    first = of_one_camera(60, random)
    patterns = np.vstack([first, alike(first, 0.56, random), alike(first, 0.44, random)])
    order = random.permutation(180).tolist()
    signatures = [(str(n), Signature(patterns[n].astype(np.float16), (64, 64))) for n in order]
    found = search.Search(search.Spilled(io.BytesIO()), search.Spilled(io.BytesIO()), "fundus", 2)
    for id, signature in signatures:
        found.add(id, id, None, signature)
    assert sorted(sorted(order[n] for n in link) for link in found.links()) == [
        [n, n + 60] for n in range(60)
    ]
    assert {(p.similarity, p.mirrored, int(p.ids[0]) % 2) for p in found.pairs} == {
        (0.56, True, 0),
        (0.56, False, 1),
    }
    found.compare_with(pair for pair in signatures if int(pair[0]) < 60)
    assert {order[place] for place in found.in_other} == set(range(120))
