"""The builder that the manual of version 0.2 showed. People may have copied it: never edit it."""
