"""The self-checks, which the build copies into every release. The grader uses the same code.

Students can read all of it. It needs NumPy alone, and imports nothing else of qcourse.
"""
