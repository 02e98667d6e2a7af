"""Helper code that the build copies into release notebooks.

Students can read all of it, so it holds no answer. A notebook's modules are joined in one scope:
import from a sibling only as `from qcourse.kit.module import name`, and keep top-level names
unique.
"""
