"""One offline HTML page about a built folder."""
