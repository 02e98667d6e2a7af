"""Small edits, tried by machine: on an answer to find its slip, on a solution to prove tests."""
