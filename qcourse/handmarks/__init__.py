"""Marking by hand: the pages that markers work in, and the way of their marks to the gradebook."""
