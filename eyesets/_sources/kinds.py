"""Says what a file really is, for when its name promised something else."""

_AGAIN = "Replace it with the original."
_UNPACK = "Unpack it and name the folder."
_SIGNATURES = (
    (b"version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull` in the clone."),
    (b"Rar!", "a RAR archive", _UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (b"\x89PNG", "a PNG picture", _AGAIN),
    (b"\xff\xd8\xff", "a JPEG picture", _AGAIN),
    (b"%PDF", "a PDF document", _AGAIN),
)


def mismatch(data: bytes, expected: str) -> str:
    """A sentence without its subject, such as "is an HTML page, not a zip. Download ..."."""
    found, remedy = _identify(bytes(data[:1024]))
    return f"is {found}, not {expected}. {remedy}"


def is_html(data: bytes) -> bool:
    head = data[:1024].lower().lstrip(b"\xef\xbb\xbf \t\r\n")
    return head.startswith(b"<") and any(t in head for t in (b"html", b"<head", b"<script"))


def is_lfs_pointer(data: bytes) -> bool:
    return data.startswith(_SIGNATURES[0][0])


def _identify(head: bytes) -> tuple[str, str]:
    if not head:
        return "an empty file", "Download or copy it again."
    if is_html(head):
        return "an HTML page", "Download the file itself in a browser."
    for signature, found, remedy in _SIGNATURES:
        if head.startswith(signature):
            return found, remedy
    return "a file of another kind", _AGAIN
