"""A Gradescope autograder: `bundle` writes it, and the rest runs there."""
