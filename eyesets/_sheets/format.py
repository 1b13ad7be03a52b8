"""What a dataset says about its sheets."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from eyesets._sheets.cells import plain, point, word


@dataclass(frozen=True)
class Annotation:
    """One thing that a sheet can say about a case, in one cell or several."""

    name: str
    """The column that it fills, or `fovea`."""
    headers: tuple[tuple[str, ...], ...]
    """For each cell, the headers that it may have. The first is the publisher's own."""
    parse: Callable[..., Any]
    """From one `Cell` for each entry of `headers` to the value. May raise `CellError`."""
    optional: bool = False
    """Whether a sheet that gives it may leave cases out."""
    is_risk: bool = False
    """For predictions: it counts only under a header that says so, such as `prob_` or `_risk`."""


FOVEA = Annotation("fovea", (("Fovea_X", "X", "X_Fovea"), ("Fovea_Y", "Y", "Y_Fovea")), point)


@dataclass(frozen=True)
class SheetFormat:
    id_headers: tuple[str, ...]
    """The first is the publisher's own."""
    parse_id: Callable[[str], str | None]
    """From a lower-case name without its folders or extension."""
    annotations: tuple[Annotation, ...]
    by_position: Mapping[str, Annotation] = field(default_factory=dict)
    """By a pattern of the file name: what follows the id in sheets whose headers are in doubt."""
    of_predictions: bool = False

    def id_in(self, text: str) -> str | None:
        name = re.split(r"[/\\]", plain(text).rstrip("/\\"))[-1]
        return self.parse_id(re.sub(r"\.(?:jpe?g|png|bmp|tiff?)$|[.,]0+$", "", name).strip())

    @cached_property
    def header_words(self) -> re.Pattern[str]:
        names = [name for item in self.annotations for names in item.headers for name in names]
        spaced = (r"[\W_]*".join(word(name)) for name in (*self.id_headers, *names))
        return re.compile("|".join((*spaced, "pred", "prob", "risk", "score")), re.IGNORECASE)
