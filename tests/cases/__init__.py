"""Small synthetic cases with known values, packed as each upstream release.

Nothing here uses the product's code. Masks are rectangles, so areas can be worked out by hand.
"""
