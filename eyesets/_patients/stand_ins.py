"""Makes stand-ins for ids and patients with a secret key, and finds a case by its file's name.

A plain hash could be reversed by trying every record number.
"""

import hmac
import os
import re
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from filelock import FileLock
from platformdirs import user_config_path

from eyesets._arguments import user_path
from eyesets._errors import EyesetsError, option, refusal, unwritable
from eyesets._output import private_file, replacing
from eyesets._sheets.cells import patient_key, plain
from eyesets._sheets.format import KnownIds, bare_name
from eyesets._store.swap import current_manifest, sync
from eyesets._text import printable

VARIABLE = "EYESETS_KEY"
_CASE, _PATIENT = "case-", "patient-"
# Without digits and vowels, a stand-in cannot happen to contain a record number or a name.
_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")
_SHORTEST_KEY, _LONGEST_NUMBER = 32, 20


def key_path() -> Path:
    named = os.environ.get(VARIABLE)
    return user_path(named) if named else user_config_path("eyesets", appauthor=False) / "key"


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def saved(cls) -> Self | None:
        """Return the user's key, or None if none was made yet."""
        path = key_path()
        try:
            secret = path.read_bytes().strip()
        except FileNotFoundError:
            return None
        except OSError as error:
            cause = f", the key for stand-ins, cannot be read ({error.strerror})."
            remedy = f"Set {VARIABLE} to the path of your key's file."
            raise refusal("unreadable", printable(str(path)), cause, remedy) from error
        if len(secret) < _SHORTEST_KEY:
            raise refusal(
                "short-key",
                printable(str(path)),
                "is too short to be a key for stand-ins.",
                f"Restore the key from your backup, or set {VARIABLE} to a new path to have a new "
                "key made there.",
            )
        return cls(secret)

    @classmethod
    def made_once(cls) -> Self:
        if key := cls.saved():
            return key
        path, new = key_path(), cls(secrets.token_hex(32).encode())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):  # Two first builds at once must not make two keys.
                if key := cls.saved():
                    return key
                with replacing(path, private_file(Path(f"{path}.unfinished"))) as unfinished:
                    unfinished.write_bytes(new.secret + b"\n")
                    sync(unfinished)
        except OSError as error:
            place = f"The key for stand-ins, {printable(str(path))},"
            raise unwritable(place, error, f"set {VARIABLE} to a new path") from error
        return new

    @property
    def fingerprint(self) -> str:
        return self._hashed("key-", "")

    @property
    def for_records(self) -> str:
        """A secret to hash with source files, so that nobody can test a guess at their metadata."""
        return hmac.digest(self.secret, b"records", "sha256").hex()

    def case(self, id: str) -> str:
        return self._hashed(_CASE, unicodedata.normalize("NFC", id).lower())

    def patient(self, patient: str) -> str:
        return self._hashed(_PATIENT, patient_key(patient))

    def _hashed(self, kind: str, text: str) -> str:
        digest = hmac.digest(self.secret, (kind + text).encode("utf-8", "replace"), "sha256")
        return kind + digest.hex()[:16].translate(_LETTERS)


def check_key(out: Path) -> None:
    """Raise unless the user's key may make the stand-ins of a build in `out`."""
    path, key, old = printable(str(key_path())), Key.saved(), current_manifest(out)
    if key_path().resolve().is_relative_to(out.resolve()):
        cause = f", the key for stand-ins, would be inside the build {printable(str(out))}."
        raise refusal("key-in-build", path, cause, f"Set {VARIABLE} to a path outside that folder.")
    if old and old.key and not (key and key.fingerprint == old.key):
        raise refusal(
            "other-key",
            printable(str(out)),
            f"has stand-ins from a key that is not in {path}, so building again would change them "
            "all.",
            f"Set {VARIABLE} to the file with the earlier key. If that key is lost, pass "
            f"{option('out', ...)} with a new folder.",
        )


def is_stand_in(id: str) -> bool:
    return re.fullmatch(f"{_CASE}[b-v]{{16}}", id) is not None


class StoredIds(KnownIds):
    """Finds a build's case by its id, or by the name that its stand-in replaces."""

    def __init__(self, ids: Iterable[str], fingerprint: str | None, prefix: str = "") -> None:
        ids = list(ids)
        super().__init__(ids, prefix)
        self._stand_ins, self._prefix = set(filter(is_stand_in, ids)), prefix
        self._key: Key | None = None
        with suppress(EyesetsError):
            key = Key.saved() if self._stand_ins else None
            self._key = key if key and key.fingerprint == fingerprint else None

    @property
    def advice(self) -> str:
        """A line to put before an error if the key is needed and missing, and otherwise nothing."""
        if self._key or not self._stand_ins:
            return ""
        return (
            f"This build's ids are stand-ins, and their key is not in "
            f"{printable(str(key_path()))}. To name the cases by their files, set {VARIABLE} to "
            "the file with that key. If the key is lost, look up each file's stand-in in the table "
            "that lies beside the original build.\n"
        )

    def find(self, text: str) -> str | None:
        if self._key is None or text in self._stand_ins:
            return super().find(text)
        return self._behind(_names(text)) or super().find(text) or self._by_number(text)

    def _behind(self, names: Iterable[str]) -> str | None:
        assert self._key
        ids = (self._key.case(id) for name in names for id in (name, self._prefix + name))
        return next((id for id in ids if id in self._stand_ins), None)

    def _by_number(self, text: str) -> str | None:
        """Find the one name, such as `0007`, that a spreadsheet would save as this number."""
        if not (number := re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", plain(text))):
            return None
        found = {self._behind([number[1].zfill(width)]) for width in range(_LONGEST_NUMBER)}
        return found.pop() if len(found := found - {None}) == 1 else None


def _names(text: str) -> Iterator[str]:
    """Yield the ids that a text may stand for. As in `KnownIds`, its folders do not count."""
    for spelling in dict.fromkeys((text, text.strip(), unquote(text), plain(text))):
        yield bare_name(spelling)
        yield re.split(r"[/\\]", spelling.rstrip("/\\"))[-1]
