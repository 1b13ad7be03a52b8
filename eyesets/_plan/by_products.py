"""Knows by their names the folders and sheets that work on a dataset leaves beside it."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from eyesets._plan.finds import Find
from eyesets._plan.layout import Layout
from eyesets._plan.passed_over import Objection
from eyesets._plan.places import Sheet

_PROCESSED = re.compile(
    r"clahe|resized?|(?<![a-z])(?:crop(?:ped|s)?|squared?|aug(?:ment[a-z]*)?|enhanced?|roi|patches"
    r"|(?:pre)?process[a-z]*|normali[sz]ed|(?:down|re)?scaled|thumb(?:nail)?s|overlays?|vis|viz"
    r"|visuali[sz][a-z]*|yolo|nnunet)(?![a-z])"
    r"|[0-9]{3}x[0-9]{3}|(?<![0-9a-z])(?:224|256|384|448|512|640|768|1024)(?:px)?(?![0-9a-z])"
)
_OUTPUT = re.compile(
    r"result|predict|submi[st]|(?<![a-z])(?:preds?|outputs?|out|runs?|exp|experiments?|logs?"
    r"|infer(?:ence)?|checkpoints?|pseudo[a-z]*|oof|wandb)(?![a-z])"
)
_SUBMISSION = re.compile(r"/\w*(?:classification|locali[sz]ation|location)_results[^/]*$")
NAME_IT = "To use it all the same, name it as a source."


def by_product(
    found: Find, exempt: Collection[str], *, outputs_count: bool = True
) -> Objection | None:
    """Only what lies below a source counts, and no folder whose key is `exempt`."""
    location, is_sheet = found.location, isinstance(found.place, Sheet)
    if is_sheet and _SUBMISSION.search(location.key):
        return Objection(
            "named like a submission to the challenge. If it is the ground truth, rename it.",
            len(location.parts),
        )
    names = location.key.split("/")
    last = len(location.parts) if is_sheet else len(location.folder)
    for depth in range(len(location.above) + 2, last + 1):
        kind = _kind(names[depth], outputs_count)
        if kind and "/".join(names[: depth + 1]) not in exempt:
            return Objection(f"{kind}. {NAME_IT}", depth)
    return None


def is_processed(found: Find) -> bool:
    return by_product(found, (), outputs_count=False) is not None


@lru_cache(maxsize=4096)
def _kind(name: str, outputs_count: bool) -> str | None:
    if _PROCESSED.search(name):
        return "named like a processed copy"
    if outputs_count and _OUTPUT.search(name):
        return "named like a model's output"
    return None


def extras(finds: Sequence[Find], layout: Layout) -> dict[Find, Objection]:
    """The files in folders that come with some copies, but are not part of the data."""
    keys = {found.member.key.rpartition("/")[0] + "/" for found in finds}
    folders = tuple(
        {
            f"{key.partition(f'/{beside}/')[0]}/{folder}/"
            for folder, beside in layout.extras.items()
            for key in keys
            if f"/{beside}/" in key
        }
    )
    reason = f"comes with some copies, but is not part of the data. {NAME_IT}"
    return {
        found: Objection(reason, depth)
        for found in finds
        if found.member.key.startswith(folders)
        and (depth := next(f for f in folders if found.member.key.startswith(f)).count("/") - 1)
        > len(found.location.above) + 1
    }
