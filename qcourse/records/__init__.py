"""What a course stores: submissions, results, and nbgrader's gradebook."""
