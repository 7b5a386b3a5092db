"""Boxes, outlines and polygons."""
