"""The two kinds of failure that are never a student's mark."""


class CourseError(Exception):
    """Something that the instructor must put right. The message says what."""


class GraderFault(BaseException):
    """The grader itself failed. Not an Exception, so no test can take it for a wrong answer."""
