"""The kinds of column, and the schema that lists a dataset's columns."""
