"""`--positive`, which names the classes of a label that count as positive."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from eyesets._arguments import flattened
from eyesets._columns.column import Column
from eyesets._columns.names import subject_of
from eyesets._errors import UsageError, option
from eyesets._sheets.cells import plain, value_key
from eyesets._text import listing, printable, quoted

Classes = str | int | Sequence[str | int]
PositiveOption = Classes | Mapping[str, Classes] | None


class Positive:
    """The positive classes of each label that the option may mean."""

    def __init__(self, given: PositiveOption, labels: Sequence[Column]) -> None:
        texts, self._labels = defaultdict(list), labels
        for label, text in _by_label(given, labels):
            texts[label].append(text)
        self._unnamed = texts.pop(None, [])
        if self._unnamed and texts:
            raise UsageError(f"{option('positive', ...)} needs LABEL= for all classes or for none.")
        # Which label is meant shows only once the predictions are read.
        meant = dict.fromkeys(labels, self._unnamed) if self._unnamed else texts
        self.classes = {c.name: n for c, each in meant.items() if c and (n := _numbers(c, each))}
        if self._unnamed and not self.classes:
            raise _unfit(labels, self._unnamed)
        for label, each in texts.items():
            if label and label.name not in self.classes:
                raise _unfit([label], each)

    def check(self, predicted: Collection[str]) -> None:
        """Raise unless the option is about these predicted tasks, and has only one meaning."""
        labels = [label for label in self._labels if label.name in predicted]
        names = listing(f"`{name}`" for name in predicted)
        if self._unnamed and labels[1:]:
            example = printable(f"{next(iter(self.classes))}={','.join(self._unnamed)}")
            raise UsageError(
                f"The predictions are of {names}, so {option('positive', ...)} needs the label's "
                f"name, as in {option('positive', example)}."
            )
        if self._unnamed and labels:
            if labels[0].name not in self.classes:
                raise _unfit(labels, self._unnamed)
        elif strays := [f"`{name}`" for name in self.classes if name not in predicted]:
            raise UsageError(
                f"{option('positive', ...)} is for {listing(strays)}, but the predictions are of "
                f"{names}. Name a predicted label, or leave the option out."
            )


def _by_label(
    given: PositiveOption, labels: Sequence[Column]
) -> Iterator[tuple[Column | None, str]]:
    """Yield each text that names classes, after its label if that is named too."""
    names = {plain(n): c for c in labels for n in (c.header or c.name, subject_of(c.name), c.name)}
    if isinstance(given, Mapping):
        given = [f"{name}={text}" for name, each in given.items() for text in _texts(each)]
    for text in () if given is None else _texts(given):
        name, sign, classes = text.partition("=")
        if not sign or any(_numbers(label, [text]) for label in labels):  # Such as `>=2`.
            yield None, text
        elif plain(name) in names:
            yield names[plain(name)], classes
        else:
            raise UsageError(
                f"{option('positive', ...)} takes LABEL=CLASS,CLASS with each class listed, but "
                f"{quoted(name)} is no label. The build's labels are: "
                f"{listing(c.name for c in labels) or 'none'}."
            )


def _texts(classes: Classes) -> list[str]:
    if not (texts := [str(each) for each in np.array(list(flattened([classes])), object).ravel()]):
        raise UsageError(f"{option('positive', ...)} needs at least one class.")
    return texts


def _numbers(label: Column, texts: Sequence[str]) -> frozenset[int]:
    """Return the classes' numbers, or none unless they are some of the label's classes but not all.

    A class may be given by its number only if no class has a number as its name.
    """
    known = {value_key(name): number for number, name in enumerate(label.classes)}
    if not any(key.lstrip("-").isdecimal() for key in known):
        known |= {str(number): number for number in range(len(label.classes))}
    parts = (
        [text] if value_key(text) in known and "," in value_key(text) else text.split(",")
        for text in texts
    )
    keys = {value_key(part) for each in parts for part in each}
    found = frozenset(known[key] for key in keys) if keys <= known.keys() else frozenset()
    return found if len(found) < len(label.classes) else frozenset()


def _unfit(labels: Sequence[Column], texts: Sequence[str]) -> UsageError:
    each = (f"`{c.name}` has {listing(map(quoted, c.classes), 12)}" for c in labels)
    return UsageError(
        f"{option('positive', ...)} names {quoted(','.join(texts))}, but "
        f"{listing(each, 4, ', and ') or 'the build has no label'}. Name only such classes, and "
        "leave at least one as negative."
    )
