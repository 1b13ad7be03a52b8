"""Lists and reads the files in folders, archives and downloads. Each such file is a `Member`."""
