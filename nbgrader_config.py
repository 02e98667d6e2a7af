"""Settings of this course, for `qcourse`, `nbgrader` and Formgrader alike."""

from qcourse.plugin import plug_in

c = get_config()
plug_in(c)

c.CourseDirectory.course_id = "qcourse"

# Limits on each graded function of each student. These are the defaults.
# c.QCourse.call_seconds = 5      # CPU time of one call
# c.QCourse.total_seconds = 30    # CPU time of all its calls together
# c.QCourse.cell_seconds = 10     # CPU time of a statement elsewhere that it needs
# c.QCourse.idle_seconds = 10     # time spent asleep or waiting
# c.QCourse.memory_mb = 2048
# c.QCourse.scratch_mb = 64       # files that it writes

# Another number gives other generated test inputs.
# c.QCourse.seed = 0

# Each student's lake is drawn from their id and this name. Change it before a new term's build.
c.QCourse.term = "first"

# Folders with earlier terms' work, which is searched for copies too.
# c.QCourse.earlier_terms = ["../last-year/submitted"]

# The zone in which times are shown, and read unless they name one. The default is this machine's.
# c.QCourse.timezone = "Europe/Oslo"

# Late work, once `qcourse due` has set a date. The percentages are of the maximum.
# c.QCourse.late_policy = {"percent_per_day": 10, "grace_minutes": 15, "cap_percent": 50}

# The tiers of the whole term, lowest first, each with the tier that it needs in an assignment.
c.QCourse.term_tiers = {
    "Pass": {"frozenlake": "Pass"},
    "Excellent": {"frozenlake": "Excellent"},
    "Exceptional": {"frozenlake": "Excellent", "extensions": "Exceptional"},
}
