"""`eyesets describe`: writes a folder's draft, with what it can tell about the columns."""

import os
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from eyesets._arguments import StrPath
from eyesets._description.builder import gather
from eyesets._description.draft.columns import draft_columns
from eyesets._description.draft.layout import draft_layout
from eyesets._description.draft.text import Draft
from eyesets._description.files import FolderFiles
from eyesets._description.folder import OwnFolder, own_sources
from eyesets._description.keys import FILE_NAME, Description
from eyesets._description.plan import plan_described
from eyesets._description.splits import settle_ids
from eyesets._errors import EyesetsError, option, refusal
from eyesets._output import output_file, writing
from eyesets._patients.protect import protect
from eyesets._pictures.files import PICTURE_FORMATS, opened
from eyesets._pictures.orientation import Turn
from eyesets._pictures.scaling import evenly_spaced
from eyesets._sources.member import Member
from eyesets._sources.walk import EVERYTHING, Sources
from eyesets._text import printable
from eyesets._workers import Workers

_LOOKED_AT = 12


def describe(folder: StrPath, *, out: StrPath | None = None) -> Path:
    """Draft a `dataset.toml` for a folder or an archive of your own.

    The draft says which files are photographs, masks and sheets. A build without a description
    follows the same draft. If that build would stop, the draft also proposes labels, points, the
    patient and splits, and each doubtful guess has a comment that starts with `CONFIRM`. Check
    those lines, and then build with `eyesets.build("custom", folder)`. If the file is not at the
    top of the folder, pass its path to `build` as `description`.

    Args:
        folder: The folder or archive that holds your photographs.
        out: The `.toml` file to write. The default is `dataset.toml` in `folder`, or in the working
            directory if `folder` is an archive.

    Returns:
        The path of the file that was written.

    Raises:
        EyesetsError: If that file exists already, or if `folder` has no photographs or is a built
            folder.

    Examples:
        >>> import tomllib
        >>> from pathlib import Path
        >>> from PIL import Image
        >>> Path("clinic/images").mkdir(parents=True)
        >>> for name in ("eye1", "eye2"):
        ...     Image.new("RGB", (64, 48), "brown").save(f"clinic/images/{name}.jpg")
        >>> path = eyesets.describe("clinic")
        >>> path.name
        'dataset.toml'
        >>> tomllib.loads(path.read_text(encoding="utf-8"))["photographs"]
        'images/{id}.jpg'
    """
    (root,), _ = own_sources([folder], {})
    path = output_file(out or Path(folder if root.is_dir() else "", FILE_NAME), ".toml")
    if os.path.lexists(path):
        cause = "exists already, and is never overwritten."
        remedy = f"Edit it, or pass {option('out', ...)} with another file's name."
        raise refusal("output-exists", printable(str(path)), cause, remedy)
    with Sources([root], EVERYTHING) as sources:
        text = str(_drafted(OwnFolder(sources, root, {})))
    with writing(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8")
    return path


def _drafted(folder: OwnFolder) -> Draft:
    everything = FolderFiles(folder, Description(), FILE_NAME)
    draft = draft_layout(everything)
    if not draft.is_free and _needs_answers(folder, draft):
        draft = draft_layout(everything, is_free=True)
    try:
        table = gather(_files(folder, draft), {})
        settle_ids(table)
        draft_columns(draft, table)
    except EyesetsError as error:
        draft.top.confirm(f"No columns are proposed, because the build would stop: {error}")
        return draft
    if table.masks or "[points." in str(draft):
        _draft_orientation(draft, [entry.photograph for entry in table.entries])
    for problem in [problem for entry in table.entries for problem in entry.problems][:1]:
        draft.top.confirm(f"With this draft, the build would stop: {problem}")
    for gap in table.gaps:
        draft.top.confirm(f"With this draft, the files do not all match up: {gap.in_full}")
    return draft


def _draft_orientation(draft: Draft, photographs: Sequence[Member]) -> None:
    """The key is only offered, since a wrong guess would misplace the annotations unnoticed."""
    for member in (photographs[n] for n in evenly_spaced(len(photographs), _LOOKED_AT)):
        with suppress(EyesetsError), opened(member.peek(), member, PICTURE_FORMATS, "") as picture:
            if Turn.of(picture):
                draft.top.confirm(
                    f"EXIF rotates or mirrors photographs such as {member.location.name}. Were the "
                    'masks and points made on them as a photo viewer shows them ("shown"), or in a '
                    'tool that ignores EXIF ("stored")? Unless the size of each mask tells, the '
                    "build needs this line."
                )
                draft.top.key("orientation", "shown", on=False)
                return


def _files(folder: OwnFolder, draft: Draft) -> FolderFiles:
    return FolderFiles(folder, Description.model_validate(tomllib.loads(str(draft))), FILE_NAME)


def _needs_answers(folder: OwnFolder, draft: Draft) -> bool:
    """Return whether the build would ask who the patient is, or what the classes mean."""
    with suppress(EyesetsError):
        files = _files(folder, draft)
        problems = protect(*plan_described(files, {}), workers=Workers(1)).plan.problems
        return bool(set(problems).difference(files.unread()))
    return False
