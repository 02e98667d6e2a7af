"""What a set-up cell imports. In a release, the build puts the real self-checks in their place.

Importing this also lets a notebook in `source/` import the course's `lessons`.
"""

from qcourse.marking.in_kernel import find_course
from qcourse.runtime.checks import Checks

find_course()
_checks = Checks({})
self_check, ready, show_progress = _checks.self_check, _checks.ready, _checks.show_progress
