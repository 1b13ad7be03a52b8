"""Reads files back from the local store that the real `hf_xet` client uploads to."""

import shutil
import struct
import tempfile
from pathlib import Path

import hf_xet

_ENTRY = 48
_HAS_PROOFS, _HAS_SHA256 = 1 << 31, 1 << 30


def xet_hashes(store):
    """Return the Xet hash of each file in the store, by the file's SHA-256."""
    found = {}
    for shard in Path(store).glob("xet/xorbs/shards/*.mdb"):
        content, at = shard.read_bytes(), _ENTRY
        while (digest := content[at : at + 32]) != b"\xff" * 32:
            flags, parts = struct.unpack_from("<II", content, at + 32)
            at += _ENTRY * (1 + parts * (2 if flags & _HAS_PROOFS else 1))
            if flags & _HAS_SHA256:
                found[_hex(content[at : at + 32])] = _hex(digest)
                at += _ENTRY
    return found


def fetch(store, files):
    """Download `files`, a dict from each destination path to a (Xet hash, size) pair."""
    # The uploading client locks its store, so this reads a copy.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy:
        shutil.copytree(store, copy, dirs_exist_ok=True)
        with hf_xet.XetSession().new_file_download_group(endpoint=f"local://{copy}") as group:
            for path, file in files.items():
                group.start_download_file(hf_xet.XetFileInfo(*file), str(path))


def _hex(digest):
    return "".join(f"{word:016x}" for word in struct.unpack("<4Q", digest))
