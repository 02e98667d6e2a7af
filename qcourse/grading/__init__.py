"""One function from a submission's bytes to a result: `qcourse.grading.grade.grade`.

Nothing here touches the course folder or the gradebook, so any process on any machine can run it.
"""
