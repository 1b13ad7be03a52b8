"""Reading, checking, encoding and drawing on pictures."""
