"""From spreadsheets, as people save them, to values by sample id."""
