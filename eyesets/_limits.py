"""The documented size limits, which keep a damaged or hostile file from exhausting memory."""

MB = 2**20

PICTURE_BYTES = 256 * MB
VOLUME_BYTES = 1000 * MB
PICTURE_PIXELS = 100_000_000
SHEET_BYTES = 16 * MB
SHEET_ROWS = 100_000
OWN_SHEET_BYTES = 128 * MB
OWN_SHEET_ROWS = 2_000_000
SHEET_CELLS = 20_000_000
ARCHIVE_DEPTH = 3
MEMBERS = 5_000_000
