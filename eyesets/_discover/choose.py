"""Decides which of the files that match a `Layout` are used, and records why the others are not."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

from eyesets._discover.finds import Find, is_split_off_by_drive
from eyesets._discover.layout import Layout, Photographs, RawVolume, Release, Sheet
from eyesets._discover.plan import Objection, PassedOverFiles
from eyesets._discover.siblings import Owners
from eyesets._schema.schema import Schema
from eyesets._sources.kinds import OTHER_FORMAT, outranked_formats
from eyesets._sources.member import FolderParts

TREE_WINS = (
    "outside the release's folders, which already give this column for this split. To use it, move "
    "it to its place in those folders."
)
NO_PHOTOGRAPHS = "for photographs that are not in the sources. To use it, add those photographs."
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
_SUBMISSION = re.compile(r"^\w*(?:classification|locali[sz]ation|location)_results")
NAME_IT = "To use it all the same, name it as a source."


class Chooser:
    """Passes over other datasets' files, processed copies, predictions and needless loose files.

    Call `photographs` first, because an annotation is judged by the photographs nearest to it.
    """

    def __init__(self, columns: Schema, owners: Owners, passed: PassedOverFiles) -> None:
        self._columns, self._owners, self._passed = columns, owners, passed
        self._holds_ours: set[tuple[str, FolderParts]] = set()
        self._holds_rejected: dict[tuple[str, FolderParts], tuple[Release, Objection]] = {}
        self._keys_above_ours: set[str] = set()
        self._splits: dict[str, str] = {}

    def photographs(self, finds: Sequence[Find]) -> list[Find]:
        ours = self._without_siblings([f for f in finds if isinstance(f.place, Photographs)])
        originals = self._without_other_sizes(self._without_by_products(ours))
        chosen = self._trees_first(originals)
        sizes = {found.id: found.member.size for found in chosen}
        outranked = set(originals) - set(chosen)
        for found in (f for f in originals if f in outranked):
            if found.member.size != sizes.get(found.id) and not found.location.is_marked_as_copy:
                self._mark_as_rejected(
                    found, "not the release's. To use it, move it away from those photographs."
                )
        for found in chosen:
            self._splits[found.id] = found.split
            self._holds_ours.update((found.split, up) for up in _upwards(found.location.folder))
            self._keys_above_ours.update(_keys_above(found.member.key))
        return chosen

    def annotations(self, finds: Sequence[Find]) -> list[Find]:
        """Return the masks and B-scans to use."""
        known: dict[object, Objection | None] = {}

        def objection(found: Find) -> Objection | None:
            found.split = found.split or self._splits.get(found.id, "")
            location = found.location
            key = location.above, location.folder, found.split, found.release
            if key not in known:
                known[key] = self._owners.of_file(found) or self.objection(found, [found.split])
            return known[key]

        kept = self._kept(finds, objection)
        rare = set(outranked_formats(kept, lambda f: f.member.key, self._what_it_gives))
        return self._trees_first(
            self._kept(kept, lambda found: Objection(OTHER_FORMAT) if found in rare else None)
        )

    def _what_it_gives(self, found: Find) -> tuple[str, ...]:
        return found.id, *found.columns(self._columns)

    def objection(self, found: Find, splits: Sequence[str]) -> Objection | None:
        """Return a reason not to use an annotation for these splits, judged by its folders."""
        theirs = [self._nearer_sibling(found, split) for split in splits]
        if theirs and all(theirs):
            return theirs[0]
        if objection := by_product(found, self._keys_above_ours):
            return objection
        has_photographs = any(split in self._splits.values() for split in splits)
        if not has_photographs and (found.is_loose or not any(splits)):
            return Objection(NO_PHOTOGRAPHS)
        return None

    def _without_siblings(self, finds: Sequence[Find]) -> list[Find]:
        groups: dict[tuple[str, FolderParts], list[Find]] = defaultdict(list)
        for found in finds:
            groups[found.split, found.location.folder].append(found)
        objections = {key: self._owners.of_photographs(group) for key, group in groups.items()}
        for key, objection in objections.items():
            if objection:
                self._mark_as_rejected(groups[key][0], objection.reason)
        return self._kept(finds, lambda found: objections[found.split, found.location.folder])

    def _mark_as_rejected(self, found: Find, reason: str) -> None:
        """Remember a folder of rejected photographs, to reject the annotations beside it too."""
        folder, beside = found.location.folder, Objection(f"beside photographs that are {reason}")
        for place in (folder, folder[:-1]):
            self._holds_rejected[found.split, place] = found.release, beside

    def _without_other_sizes(self, finds: Sequence[Find]) -> list[Find]:
        def is_in_doubt(found: Find) -> bool:
            return found.is_loose and len(found.location.folder) > len(found.location.above) + 1

        firsts = {found.location.folder: found for found in reversed(finds)}
        if not (self._owners.knows_sizes and any(map(is_in_doubt, firsts.values()))):
            return list(finds)
        usual = {folder for folder, found in firsts.items() if self._owners.has_usual_size(found)}
        odd = Objection(
            f"not the size of the dataset's photographs, so probably a processed copy. {NAME_IT}"
        )
        return self._kept(
            finds,
            lambda f: odd if usual and is_in_doubt(f) and f.location.folder not in usual else None,
        )

    def _without_by_products(self, finds: Sequence[Find]) -> list[Find]:
        exempt: set[str] = set()

        def objection(found: Find) -> Objection | None:
            # A tree may be inside a project with a name like `myopia_prediction`.
            return by_product(found, exempt, outputs_count=found.is_loose)

        # If every photograph is in a suspect folder, the user must mean that folder.
        if all(map(objection, finds)):
            likeliest = [found for found in finds if not found.is_loose]
            likeliest = likeliest or [f for f in finds if not is_processed(f)]
            folders = [set(_keys_above(found.member.key)) for found in likeliest]
            exempt.update(set.intersection(*folders) if folders else ())
        return self._kept(finds, objection)

    def _trees_first(self, finds: Sequence[Find]) -> list[Find]:
        """Drop loose files whose column a tree gives, and repeated downloads like `a (1).jpg`."""

        def gives(found: Find) -> set[tuple[str, str]]:
            if isinstance(found.place, RawVolume) or is_split_off_by_drive(found):
                return set()
            return {(found.split, column) for column in found.columns(self._columns)}

        one_of_each = {(f.place, f.split): f for f in finds if not f.is_loose}.values()
        in_trees = {item for found in one_of_each for item in gives(found)}
        kept = self._kept(
            finds,
            lambda f: (
                Objection(TREE_WINS, f.root_depth + 1)
                if f.is_loose and gives(f) & in_trees
                else None
            ),
        )
        copies = {found for found in kept if found.location.is_marked_as_copy}
        plain = {(f.place, f.id, f.number) for f in kept if copies and f not in copies}
        second = Objection(
            "a second download of a file that is already there. To use it, rename it."
        )
        return self._kept(
            kept, lambda f: second if f in copies and (f.place, f.id, f.number) in plain else None
        )

    def _nearer_sibling(self, found: Find, split: str) -> Objection | None:
        for folder in _upwards(found.location.folder):
            if (split, folder) in self._holds_ours:
                return None
            release, objection = self._holds_rejected.get((split, folder), (None, None))
            if objection and (found.is_loose or release is found.release):
                return objection
        return None

    def _kept(
        self, finds: Sequence[Find], objection_to: Callable[[Find], Objection | None]
    ) -> list[Find]:
        kept = []
        for found in finds:
            if objection := objection_to(found):
                self._passed.add(found.location, objection)
            else:
                kept.append(found)
        return kept


def _upwards(folder: FolderParts) -> Iterable[FolderParts]:
    return (folder[:depth] for depth in range(len(folder), 0, -1))


def _keys_above(key: str) -> Iterable[str]:
    return (key[:end] for end, character in enumerate(key) if character == "/")


def by_product(
    found: Find, exempt: Collection[str], *, outputs_count: bool = True
) -> Objection | None:
    """Return an objection if the path suggests a processed copy, a model's output or a submission.

    Only names below the source are checked. Folders in `exempt` are not checked, and neither are
    words that the place's own pattern requires.
    """
    location, is_sheet = found.location, isinstance(found.place, Sheet)
    names, end = location.key.split("/"), len(location.parts)
    if is_sheet and _has(_SUBMISSION, names[-1]) and not found.is_declared(end, _SUBMISSION):
        return Objection(
            "named like a submission to the challenge. If it is the ground truth, rename it.", end
        )
    kinds = {_PROCESSED: "a processed copy"} | (
        {_OUTPUT: "a model's output"} if outputs_count else {}
    )
    for depth in range(len(location.above) + 2, end + is_sheet):
        for words, kind in kinds.items():
            if (
                _has(words, names[depth])
                and "/".join(names[: depth + 1]) not in exempt
                and not found.is_declared(depth, words)
            ):
                return Objection(f"named like {kind}. {NAME_IT}", depth)
    return None


@lru_cache(maxsize=4096)
def _has(words: re.Pattern[str], name: str) -> bool:
    return words.search(name) is not None


def is_processed(found: Find) -> bool:
    return by_product(found, (), outputs_count=False) is not None


def extras(finds: Sequence[Find], layout: Layout) -> dict[Find, Objection]:
    """Return an objection to each file in a folder that `Layout.extras` lists."""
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
