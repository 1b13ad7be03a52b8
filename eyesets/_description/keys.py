"""Reads and checks `dataset.toml`, which says what the files and columns of a folder mean."""

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    field_serializer,
)

from eyesets._columns.picture import NOUNS
from eyesets._description.names import column_name, label_name, target_name
from eyesets._errors import Problem, UsageError, raise_all, refusal
from eyesets._limits import MB
from eyesets._pictures.dicom import is_keyword
from eyesets._plan.names import split_named
from eyesets._plan.patterns import PLACEHOLDER, fault_of, fields_of
from eyesets._sheets.cells import Cell, value_key
from eyesets._sheets.fields import EYE, FIELD
from eyesets._sheets.records import is_among
from eyesets._sources.member import Member
from eyesets._text import listing, nearest, printable, quoted, toml_key, with_and
from eyesets._types import Modality, Orientation
from eyesets._volumes.header import AXES

FILE_NAME = "dataset.toml"


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float | date) else value


def _pattern(text: str) -> str:
    text = unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")
    text = PLACEHOLDER.sub(lambda match: match[0].lower(), text)
    if fault := fault_of(text):
        raise ValueError(fault)
    if "**" in text:
        raise ValueError("has **, but a * matches within one folder. Write */ for each level")
    if re.search(r"^/|^\w:/|(?:^|/)\.\./", text):
        raise ValueError("leads out of the folder. Build from a folder that holds all the files")
    return text


def _split(text: str) -> str:
    if split := split_named(text):
        return split
    splits = ("train", "validation", "test")
    raise ValueError(f"is none of {', '.join(splits)}.{nearest(text, splits)}".rstrip("."))


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            "names no encoding that Python knows. Name one such as cp1252 or gbk"
        ) from None
    return name


def _axes(names: list[str]) -> list[str]:
    if sorted(names) != sorted(AXES):
        raise ValueError(f"is not {with_and(map(quoted, AXES))} in some order")
    return names


def _drawn_value(value: object) -> object:
    if not (isinstance(value, str) or (type(value) is int and 0 <= value < 2**16)):
        raise ValueError("is neither a whole number from 0 to 65535, nor a colour or a label")
    return value


_Patterns = Annotated[list[Annotated[str, AfterValidator(_pattern)]], BeforeValidator(_as_list)]
_Texts = Annotated[list[Annotated[str, BeforeValidator(_as_text)]], BeforeValidator(_as_list)]
_Class = Annotated[_Texts, Field(min_length=1), PlainSerializer(lambda v: v if v[1:] else v[0])]
_Split = Annotated[str, AfterValidator(_split)]
_Drawn = Annotated[int | str, BeforeValidator(_drawn_value)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class SheetTable(_Table):
    files: _Patterns = []
    photograph: str | None = None
    match: dict[str, str] = {}
    headers: _Texts = []
    worksheet: _Texts = []
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None


class SplitsTable(_Table):
    names: dict[str, _Split] = {}
    column: str | None = None
    shares: dict[_Split, Annotated[float, Field(ge=0, le=1)]] = {}
    seed: int = 0

    def listed(self, text: str) -> str | None:
        """Return the split that `names` gives for a cell or a folder's name."""
        key = value_key(text)
        return next((split for name, split in self.names.items() if value_key(name) == key), None)

    def translate(self, text: str) -> str | None:
        """Return the split that `names` gives for the text, or else the split that it spells."""
        return self.listed(text) or split_named(text)


class LabelTable(_Table):
    column: str | None = None
    classes: Annotated[list[_Class], BeforeValidator(_as_list)] = []
    """The values of each class."""
    contains: _Texts = []
    missing: Literal["unknown", "negative"] | None = None
    ordered: bool | None = None
    unknown: _Texts = []
    names: _Texts = []
    observer_of: str | None = None


class MaskTable(_Table):
    files: _Patterns = []
    column: _Texts = []
    missing: Literal["unknown", "negative"] = "unknown"
    values: Annotated[list[_Drawn], BeforeValidator(_as_list)] = []
    threshold: Annotated[int, Field(ge=1, le=255)] | None = None
    region: bool = False
    observer_of: str | None = None


class VolumeTable(_Table):
    files: Annotated[_Patterns, Field(min_length=1)]


class PointTable(_Table):
    columns: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None

    def columns_of(self, name: str) -> list[str]:
        return self.columns or [f"{name}_x", f"{name}_y"]


class Description(_Table):
    photographs: _Patterns = []
    modality: Modality = "fundus"
    ignore: _Patterns = []
    patient: str | None = None
    keep: _Texts = []
    drop: _Texts = []
    ids: Literal["file names", "stand-ins"] | None = None
    strip_metadata: bool = True
    orientation: Orientation | None = None
    axes: Annotated[list[str], AfterValidator(_axes)] = []
    bit_depth: Annotated[int, Field(ge=8, le=16)] | None = None
    first_slice: Literal[0, 1] = 0
    exclude: dict[str, _Texts] = {}
    sheet: Annotated[list[SheetTable], BeforeValidator(_as_list)] = []
    splits: SplitsTable = SplitsTable()
    labels: dict[str, LabelTable] = {}
    masks: dict[str, MaskTable] = {}
    points: dict[str, PointTable] = {}
    volumes: dict[str, VolumeTable] = {}

    @field_serializer("sheet", mode="wrap")
    def _as_written(self, tables: list[SheetTable], dump: Callable[[Any], Any]) -> Any:
        return dump(tables)[0] if len(tables) == 1 else dump(tables)

    @property
    def sheets(self) -> dict[str, SheetTable]:
        """Each table of sheets, by its name in messages: `sheet`, or `sheet[2]` among several."""
        if len(self.sheet) < 2:
            return {"sheet": self.sheet[0] if self.sheet else SheetTable()}
        return {f"sheet[{number}]": table for number, table in enumerate(self.sheet, 1)}

    def named_columns(self) -> dict[str, str]:
        """Return each column that the description reads, by the key that names it."""
        keys = {"patient": self.patient, "splits.column": self.splits.column}
        keys |= {f"labels.{name}.column": t.column or name for name, t in self.labels.items()}
        keys |= {f"exclude.{toml_key(name)}": name for name in self.exclude}
        keys |= {f"{n}.match.{f}": f for n, table in self.sheets.items() for f in table.match}
        for name, point in self.points.items():
            x, y = point.columns_of(name)
            keys |= {f"points.{name}.columns[0]": x, f"points.{name}.columns[1]": y}
        return {key: column for key, column in keys.items() if column}

    @property
    def noun(self) -> str:
        return NOUNS[self.modality]

    @property
    def keywords(self) -> list[str]:
        """The DICOM tags that keys name."""
        return list(filter(is_keyword, (*self.named_columns().values(), *self.keep)))

    @property
    def folder_fields(self) -> list[str]:
        """The fields in the folder part of the `photographs` patterns, except `split` and `id`."""
        found = (fields_of(pattern.rpartition("/")[0]) for pattern in self.photographs)
        return sorted(set().union(*found) - {"split", "id"})

    def drops(self, header: str) -> bool:
        return is_among(header, self.drop)

    def for_the_manifest(self) -> dict[str, Any]:
        """Return the description as JSON data, without the values under `exclude` and `ignore`."""
        fields = self.model_dump(mode="json", exclude_unset=True)
        fields |= {"ignore": []} if self.ignore else {}
        return fields | ({"exclude": {name: [] for name in self.exclude}} if self.exclude else {})


_TABLES: dict[str, type[_Table]] = {
    "sheet": SheetTable,
    "splits": SplitsTable,
    "labels": LabelTable,
    "masks": MaskTable,
    "points": PointTable,
    "volumes": VolumeTable,
}


def read_description(file: Member) -> Description:
    try:
        fields = tomllib.loads(bytes(file.peek(16 * MB)).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise refusal("wrong-encoding", file, "is not in UTF-8.", "Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = f"is not valid TOML: {printable(str(error))}."
        remedy = "Put text in quotes, write paths with /, and give each key and [table] only once."
        raise refusal("bad-toml", file, cause, remedy) from error
    try:
        description = Description.model_validate(fields)
        mistakes = [("contradiction", *words) for words in _contradictions(description)]
    except ValidationError as error:
        mistakes = [_in_words(item) for item in error.errors()]
    raise_all([Problem(code, str(file), f": {cause}", remedy) for code, cause, remedy in mistakes])
    return description


def _in_words(error: Any) -> tuple[str, str, str]:
    """Return the code, the cause and the remedy for one of pydantic's errors."""
    path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    key, value = printable(".".join(map(toml_key, path))), quoted(str(error["input"]))
    if error["type"] == "extra_forbidden":
        keys = list((_TABLES[path[0]] if len(path) > 1 else Description).model_fields)
        homes = [f"under [{name}]" for name, t in _TABLES.items() if path[-1] in t.model_fields]
        if path[-1] in Description.model_fields:
            homes = ["at the top of the file, before the first [table]"]
        home = re.sub(r"(labels|masks|points|volumes)\]", r"\1.NAME]", " or ".join(homes))
        hint = nearest(path[-1], keys) + (f" `{path[-1]}` belongs {home}." if home else "")
        remedy = f"The keys allowed there are {', '.join(keys)}."
        return "unknown-key", f"`{key}` is not a known key.{hint}", remedy
    if error["type"] == "value_error":
        return "bad-setting", f"`{key}` is {value}, which {error['ctx']['error']}.", ""
    if error["type"] in ("model_type", "dict_type"):
        example = f", such as [{path[0]}.NAME]" * (path[0] in _TABLES.keys() - {"sheet", "splits"})
        return "bad-setting", f"`{key}` is {value}, but it has to be a table{example}.", ""
    expected = re.sub(r"^\w+ should|valid | after validation", "", error["msg"]).strip()
    for kind, words in {"a string": "text in quotes", "a integer": "a whole number"}.items():
        expected = expected.replace(kind, words)
    return "bad-setting", f"`{key}` is {value}, but it has to {expected}.", ""


def _contradictions(description: Description) -> Iterator[tuple[str, str]]:
    """Yield a cause and a remedy for each set of keys that do not go together."""
    yield from _split_contradictions(description)
    yield from _mask_contradictions(description)
    yield from _label_contradictions(description)
    yield from _sheet_contradictions(description)
    for kind in ("labels", "masks", "points"):
        naming = {"labels": label_name, "masks": target_name, "points": column_name}[kind]
        names = Counter(map(naming, vars(description)[kind]))
        for shared in (name for name in names if names[name] > 1):
            yield f"Two [{kind}] are called `{shared}`.", "Rename one."
    for key, column in description.named_columns().items():
        if key.startswith(("labels", "points")) and description.drops(column):
            cause = f"`{key}` would store {quoted(column)}, which `drop` lists."
            yield cause, "Remove either that table or the entry in `drop`."
    for column in filter(description.drops, description.keep):
        yield f"Both `keep` and `drop` list {quoted(column)}.", "Remove it from one of them."
    if len(description.volumes) > 1:
        yield "A row can hold only one of the [volumes].", "Build each by itself."
    if description.volumes and description.modality == "oct":
        yield (
            '[volumes] pairs volumes with photographs, but modality = "oct" has none.',
            "For a row for each B-scan, give the volumes' pattern as `photographs`, and remove "
            "[volumes]. Otherwise remove `modality`.",
        )
    if "crop" in map(column_name, description.points):
        cause = "[points.crop] would create the column `crop_x`, which is reserved for `resize`."
        yield cause, "Give the point another name."


def _sheet_contradictions(description: Description) -> Iterator[tuple[str, str]]:
    for name, sheet in description.sheets.items():
        is_drafted = not (description.photographs or description.sheet[1:])
        if sheet.model_fields_set and not (sheet.files or is_drafted):
            yield f"`{name}.files` is missing.", "Add `files` to that table, to say what it reads."
        if sheet.photograph and sheet.match:
            yield f"`{name}` has both `photograph` and `match`.", "Keep one."
        for header in filter(FIELD.search, (sheet.photograph or "", *sheet.match.values())):
            if sheet.match != {"id": header} or FIELD.findall(header.lower()) != [EYE]:
                yield (
                    f"`{name}` cannot find its rows by {quoted(header)}.",
                    "If a row names a photograph for each eye, write only `match`, as in "
                    'match = { id = "{eye} image" }.',
                )


def _label_contradictions(description: Description) -> Iterator[tuple[str, str]]:
    firsts = [label_name(n) for n, label in description.labels.items() if not label.observer_of]
    for name, label in description.labels.items():
        keys = Counter(map(value_key, chain(*label.classes, label.contains, label.unknown)))
        if twice := [key for key, count in keys.items() if count > 1]:
            yield f"[labels.{name}] lists {quoted(twice[0])} twice.", "Keep one."
        count = 2 if label.contains else len(label.classes)
        if count and label.names and count != len(label.names):
            yield f"`labels.{name}.names` needs one name for each of its {count} classes.", ""
        if len(set(label.names)) < len(label.names):
            cause = f"`labels.{name}.names` has the same name twice."
            yield cause, "Give each class its own name."
        if label.contains and label.classes:
            yield f"[labels.{name}] has both `classes` and `contains`.", "Keep one."
        if label.missing and not (label.contains or label.observer_of):
            yield f"[labels.{name}] has `missing`, which needs `contains`.", "Remove it."
        for item in (i for i in label.contains if len(Cell("", i, frozenset()).items) != 1):
            cause = f"`labels.{name}.contains` has {quoted(item)}, which is not one item."
            yield cause, "Put each item in quotes of its own, without commas or semicolons."
        if label.observer_of and label_name(label.observer_of) not in firsts:
            yield (
                f"`labels.{name}.observer_of` is {quoted(label.observer_of)}, which is not a first "
                f"grader's label.{nearest(label.observer_of, firsts)}",
                f"Those labels are: {listing(firsts) or 'none'}.",
            )
        if label.observer_of and (label.names or label.ordered is not None):
            cause = f"[labels.{name}] has the classes of its `observer_of`."
            yield cause, "Remove its `names` and `ordered`."


def _split_contradictions(description: Description) -> Iterator[tuple[str, str]]:
    splits = description.splits
    patterns = [*description.photographs, *(p for sheet in description.sheet for p in sheet.files)]
    if not splits.shares:
        return
    if abs((total := sum(splits.shares.values())) - 1) > 0.011:
        yield f"`splits.shares` add up to {total:g}.", "Make them add up to 1."
    if splits.column or splits.names:
        yield (
            "`splits.shares` assigns the splits at random, so `column` and `names` cannot go with "
            "it.",
            "Remove either `shares` or those keys.",
        )
    elif any("split" in fields_of(pattern) for pattern in patterns):
        yield (
            "`splits.shares` assigns the splits at random, so no pattern may have the field "
            "{split}.",
            "Remove `shares`, or rename that field.",
        )


def _mask_contradictions(description: Description) -> Iterator[tuple[str, str]]:
    if sum(mask.region for mask in description.masks.values()) > 1:
        yield "Only one of the [masks] can have `region = true`.", ""
    for name, mask in description.masks.items():
        try:
            target_name(name)
        except UsageError as error:
            place = f"[masks.{printable(name)}] in {FILE_NAME}"
            raise refusal("bad-setting", place, f": {error}", "") from None
        if mask.values and mask.threshold:
            yield f"[masks.{name}] has both `values` and `threshold`.", "Keep one."
        if mask.region and mask.observer_of:
            yield f"[masks.{name}] has both `region` and `observer_of`.", "Keep one."
        if description.photographs and not (mask.files or mask.column):
            yield (
                f"`masks.{name}.files` is missing. When `photographs` is set, each mask needs a "
                "pattern or a column.",
                f"Add `files` under [masks.{name}].",
            )
