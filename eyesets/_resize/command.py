"""The command `eyesets resize`, which writes a square copy of a build."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Literal, NamedTuple

from eyesets._arguments import StrPath, user_path, whole_number
from eyesets._cards.sections import summarise
from eyesets._columns.names import DISC, VOLUME_ID, flag_of, target
from eyesets._console import log, show_summary
from eyesets._errors import UsageError, advising, option, refusal
from eyesets._patients.stand_ins import StoredIds
from eyesets._resize.row import resize_row, square_side
from eyesets._sheets.centres import Centres, read_centres
from eyesets._store.comparison import compare_pictures
from eyesets._store.cuts import Cuts, Sized, expected_bytes, resized_bytes, task_bytes
from eyesets._store.folder import Folder
from eyesets._store.hashes import hash_of
from eyesets._store.manifest import Provenance, Resize, Shard, Skipped
from eyesets._store.ownership import refuse_inside
from eyesets._store.shelf import Made, Shelf
from eyesets._text import counted, listing
from eyesets._types import XY
from eyesets._workers import Workers
from eyesets._write import Part, Shape, write_folder

_WINDOW = 0.35
_USUAL_SCANS, _USUAL_SCAN_SIDE = 256, 1024
_NO_CENTRE = "It has no disc centre to crop around."
_UNLISTED = "The centres list less than half of a split, so these cases keep their true disc"


def resize(
    folder: StrPath,
    *,
    size: int,
    out: StrPath,
    crop: Literal["fov", "disc", "none"] = "fov",
    window: float | None = None,
    centres: Centres | None = None,
    oct_slices: int | None = None,
    oct_size: int | None = None,
    keep_pieces: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Path:
    """Write a copy of a build with square photographs and masks, for training.

    Photographs are cropped, padded with black and scaled, but never stretched. B-scans are
    stretched, and neither cropped nor padded. Masks and points move with the pictures. The copy
    also carries the original masks and points, so its scores are those at the original size.
    `native_point` and `native_mask` map other predictions back.

    Args:
        folder: A built folder that has not been resized.
        size: The width and height of the new photographs, in pixels.
        out: The folder to write.
        crop: `"fov"` crops to the retina, `"disc"` crops around the optic disc, and `"none"`
            keeps the whole photograph. A B-scan is always kept whole.
        window: With `crop="disc"`, the crop's width as a fraction of the retina's diameter. The
            default is 0.35.
        centres: With `crop="disc"`, disc centres to use instead of the true ones, in pixels of the
            original photographs. Give a dict from id to (x, y), or the path of a sheet with the
            columns `image_id`, `disc_x` and `disc_y`. None or an empty row says that no disc
            was found. Such a case is left out, and so is one without a true or a given centre.
        oct_slices: Keep this many evenly spaced B-scans of the OCT volume beside each photograph.
        oct_size: Scale each B-scan of those volumes to this width and height.
        keep_pieces: Keep at least one pixel of every separate piece of a mask, such as a small
            lesion. With False, a piece that is smaller than half a new pixel may be lost.
        workers: The most threads or processes to use. The default is one for each core.
        scheduler: The address of a Dask scheduler, whose workers then make the shards. They must
            see `folder` and `out` at the same paths.

    Returns:
        The path of the new folder.

    Examples:
        >>> small = eyesets.resize("./drive", size=128, out="drive-128")
        >>> eyesets.load(small, split="train")[0]["image"].size
        (128, 128)
    """
    if crop not in ("fov", "disc", "none"):
        raise UsageError(f"crop must be fov, disc or none, not {crop!r}.")
    if crop != "disc" and (window is not None or centres is not None):
        raise UsageError(
            f"{option('window', ...)} and {option('centres', ...)} work only with "
            f"{option('crop', 'disc')}."
        )
    if window is not None and not (isinstance(window, Real) and 0 < window <= 1):
        raise UsageError(f"window must be above 0 and at most 1, not {window!r}.")
    how = Resize(
        size=square_side("size", size),
        crop=crop,
        window=(window or _WINDOW) if crop == "disc" else None,
        oct_slices=None if oct_slices is None else whole_number("oct_slices", oct_slices),
        oct_size=None if oct_size is None else square_side("oct_size", oct_size),
        keep_pieces=bool(keep_pieces),
    )
    built, out = Folder(folder), user_path(out)
    manifest = built.manifest
    if manifest.resize:
        cause = "is resized already, and resizing it again would lose more detail."
        raise refusal("resized", built, cause, "Resize the original build instead.")
    columns = built.columns(built.full_config)
    if (oct_slices or oct_size) and not columns.volume:
        cause = "has one B-scan in each row" if columns.is_oct else "has no OCT"
        raise UsageError(
            f"{built} {cause}. Leave out {option('oct_slices', ...)} and {option('oct_size', ...)}."
        )
    if columns.is_oct:
        if crop == "disc":
            raise UsageError(
                f"{built} holds B-scans, which are stretched whole and have no disc to crop "
                f"around. Leave out {option('crop', 'disc')}."
            )
        how = how.model_copy(update={"crop": "none"})
    refuse_inside(out, [built.root])
    copy = _Copy(built, how, {})
    if centres is not None:
        frames = {row[columns.id]: (row["width"], row["height"]) for _, row in built.scalar_rows()}
        ids = StoredIds(frames, manifest.key)
        with advising(ids.advice):
            copy.centres = read_centres(centres, ids, frames)
        if unlisted := list(_left_to_the_truth(built, copy.centres)):
            copy.cautions[_UNLISTED] = unlisted
    cases = list(copy.cases())
    cuts = Cuts.of(cases)
    load = built.load_of(built.full_config)
    load = replace(load, task_bytes=load.task_bytes + task_bytes(cuts, 0))
    places = ((case.split, case.id) for case in cases)
    shape = Shape(built.about, manifest.format, list(manifest.configs), places, cuts, load, how)
    with Workers(workers, scheduler) as team:
        built.share_with(team)
        written = write_folder(out, shape, map(copy.part, cuts.parts(cases)), copy.provenance, team)
    show_summary(summarise(out, notes=written.notes))
    return out


def _left_to_the_truth(built: Folder, centres: Mapping[str, XY | None]) -> Iterator[str]:
    """Yield the cases that keep their true disc, in splits where a few others are corrected.

    Centres for half of a split or more are a model's. It may list none where it failed, and the
    true disc would hide that failure, so a gap among them is an error.
    """
    columns, with_disc = built.about.columns_of(), defaultdict(list)
    for split, row in built.scalar_rows():
        if row.get(flag_of(DISC)) or columns.shown_points(row).get(target(DISC)):
            with_disc[split].append(row[columns.id])
    for split, ids in with_disc.items():
        unlisted = [id for id in ids if id not in centres]
        if 0 < len(unlisted) <= len(ids) / 2:
            cause = f"replace true discs of {split}, but do not list {listing(unlisted)}."
            remedy = (
                "Add their centres. Where no disc was found, add a row with an empty x and y, or "
                "None in a dict."
            )
            raise refusal("no-row", "The centres", cause, remedy)
        if len(unlisted) < len(ids):
            yield from unlisted


class _Original(NamedTuple):
    shard: Shard
    number: int
    centre: XY | None


def _resized(
    built: Folder, how: Resize, split: str, originals: Sequence[_Original], shelf: Shelf
) -> tuple[list[Made], list[tuple[str, str]]]:
    """Return the resized rows, and each caution with the id of its case."""
    rows, id_name = list[Made](), built.about.columns_of().id
    for shard, of_shard in groupby(originals, lambda original: original.shard):
        centres = {original.number: original.centre for original in of_shard}
        for row, centre in zip(built.rows_of(shard, centres), centres.values(), strict=True):
            shelf.stop_with_the_build()
            id, key = row[id_name], hash_of(row, centre)
            if found := shelf.find([(split, id)], partial(str, key)):
                rows += found
                continue
            small, native, cautions = resize_row(row, built.about, how, centre)
            notes = {"published": compare_pictures(small, built.about), "cautions": cautions}
            rows.append(Made(split, id, small, native, notes, key))
    return rows, [(caution, made.id) for made in rows for caution in made.notes["cautions"]]


@dataclass
class _Copy:
    """Lists the cases to resize, and collects what the warnings and the manifest say about them."""

    built: Folder
    how: Resize
    centres: Mapping[str, XY | None]
    left_out: dict[str, str] = field(default_factory=dict)
    """The split of each case that has no centre, by the case's id."""
    cautions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def cases(self) -> Iterator[Sized[_Original]]:
        built, columns, how = self.built, self.built.about.columns_of(), self.how
        for split, shards in built.splits(built.full_config).items():
            places = ((shard, number) for shard in shards for number in range(shard.rows))
            for (shard, number), (_, row) in zip(places, built.scalar_rows(split), strict=True):
                id = row[columns.id]
                centre = self.centres.get(id)
                if how.crop == "disc" and (id in self.centres or not row.get(flag_of(DISC))):
                    centre = self.centres.get(id, columns.shown_points(row).get(target(DISC)))
                    if centre is None:
                        self.left_out[id] = split
                        continue
                size = expected_bytes(0, self._volume_bytes(shard), how)
                yield Sized(_Original(shard, number, centre), split, id, size, row.get(VOLUME_ID))
        if len(self.left_out) == built.manifest.row_count():
            cause = f"has no disc centre to crop around, for {listing(self.left_out)}."
            remedy = f"Give at least one centre with {option('centres', ...)}."
            raise refusal("no-centre", built, cause, remedy)

    def _volume_bytes(self, shard: Shard) -> int:
        how, stored = self.how, shard.bytes // shard.rows
        if self.built.full_config == self.built.light_config:
            return 0
        scan = resized_bytes(how.oct_size or _USUAL_SCAN_SIDE)
        return min(stored, (how.oct_slices or _USUAL_SCANS) * scan)

    def part(self, cases: Sequence[Sized[_Original]]) -> Part:
        originals, split = [sized.case for sized in cases], cases[0].split
        make = partial(_resized, self.built.for_a_worker(), self.how, split, originals)
        return Part([(split, sized.id) for sized in cases], make, self._note)

    def _note(self, cautions: Iterable[tuple[str, str]]) -> None:
        for caution, id in cautions:
            self.cautions[caution].append(id)

    def provenance(self) -> Provenance:
        manifest = self.built.manifest
        warnings = [f"{text}: {listing(ids)}." for text, ids in self.cautions.items()]
        for warning in warnings:
            log.warning("%s", warning)
        if self.left_out:
            log.warning(
                "Left out %s without a disc centre: %s. To keep them, give their centres with %s.",
                counted(len(self.left_out), "case"),
                listing(self.left_out, 60),
                option("centres", ...),
            )
        how = self.how
        if how.crop == "disc":
            given = len(self.centres.keys() - self.left_out.keys())
            counts = {
                "centred_by_masks": manifest.row_count() - len(self.left_out) - given,
                "centred_as_given": given,
                "without_centre": dict(Counter(self.left_out.values())),
            }
            how = how.model_copy(update=counts)
        skipped = [
            Skipped(id=id, reasons=[_NO_CENTRE], codes=["no-centre"]) for id in self.left_out
        ]
        changes = {
            "resize": how,
            "skipped": [*manifest.skipped, *skipped],
            "warnings": [*manifest.warnings, *warnings],
        }
        return Provenance.model_validate(dict(manifest) | changes)
