"""Graded Jupyter assignments that teach tabular Q-learning."""
