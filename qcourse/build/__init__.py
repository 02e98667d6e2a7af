"""From `source/` to what students get, and to the master that the grader uses."""
