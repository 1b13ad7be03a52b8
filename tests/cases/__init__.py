"""Small synthetic cases with known values, packed as each dataset is distributed.

The files are made without eyesets' code. Masks are rectangles, so their areas are easy to work out.
"""
