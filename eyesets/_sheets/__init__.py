"""From spreadsheets, as people save them, to values by id."""
