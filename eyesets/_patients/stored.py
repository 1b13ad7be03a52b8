"""Takes the user's file names and cells out of what the manifest and the card say of a build."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from eyesets._patients.decision import Decision
from eyesets._patients.stand_ins import Key
from eyesets._patients.traces import contains, traces_of
from eyesets._plan.plan import Plan, Private
from eyesets._schema.plan_table import Origin, PlanTable
from eyesets._sources.member import ARCHIVE_SUFFIX
from eyesets._store.manifest import Privacy, Provenance
from eyesets._text import counted, printable

_SOURCE = "a private source"
_NOT_STORED = "not stored"
_IS_A_PATH = re.compile(r"[/*{]|\.[a-z]\w*$", re.IGNORECASE)


def stored_provenance(
    printed: Provenance, plan: Plan, private: Private, decision: Decision, key: Key | None
) -> Provenance:
    """Return the provenance to store. Each field is rebuilt from the parts known to be harmless.

    Warnings, faulty cases and unused files are only counted, because they can name anything.
    """
    sources = {file.name for file in printed.source.files}
    names = (re.sub(f"{ARCHIVE_SUFFIX}$", "", name, flags=re.IGNORECASE) for name in sources)
    traces = set[str]().union(*map(traces_of, names))

    def is_telling(text: str, *, is_a_path: bool) -> bool:
        has_a_detail = decision.finds_a_detail(text) or contains(text, traces)
        return has_a_detail or text in sources or (is_a_path and bool(decision.hidden_ids))

    def without_names(origin: Origin) -> Origin:
        text = origin.source
        for name in sources:
            text = text.replace(f"{name}: ", "")
        text = _SOURCE if is_telling(text, is_a_path=text != origin.source) else text
        return origin.model_copy(update={"source": text})

    excluded = Counter[str]()
    for (column, _), count in private.excluded.items():
        excluded[f"{printable(column)} has a listed value"] += count
    left_out = {
        "column": len(set(decision.left_out.values())),
        "faulty case": len(printed.skipped),
        "unused file": private.unused_files,
    }
    others = len(printed.warnings) - len(plan.gaps)
    note = f"{counted(others, 'other warning' if plan.gaps else 'warning')} went to the user only, "
    note += "because a warning can name a patient."
    files = [file.model_copy(update={"name": _SOURCE}) for file in printed.source.files]
    return Provenance(
        synthetic=printed.synthetic,
        partial=printed.partial,
        source=printed.source.model_copy(update={"files": files}),
        plan=PlanTable(origins=list(map(without_names, printed.plan.origins))),
        resize=printed.resize,
        skipped=[],
        warnings=[*private.gaps_in_numbers, *[note] * (others > 0)],
        description=_without(
            private.description, lambda t: is_telling(t, is_a_path=bool(_IS_A_PATH.search(t)))
        ),
        excluded=dict(excluded),
        privacy=Privacy(
            may_hold_details=False,
            ids_are_settled=bool(private.ids) or len(decision.hidden_ids) == len(plan.cases),
            key=key.fingerprint if key else None,
            strips_metadata=private.strips_metadata,
            keeps_burned_in_text=private.keeps_burned_in_text,
            left_out={kind: count for kind, count in left_out.items() if count},
        ),
    )


def _without(value: Any, is_telling: Callable[[str], bool]) -> Any:
    """Return JSON data with a placeholder for each text that must not be stored."""
    if isinstance(value, dict):
        return {_without(k, is_telling): _without(v, is_telling) for k, v in value.items()}
    if isinstance(value, list):
        return [_without(item, is_telling) for item in value]
    return _NOT_STORED if isinstance(value, str) and is_telling(value) else value
