"""The exchange, for students and instructor alike. It lies beside their two environments."""

import sys
from pathlib import Path

c = get_config()
c.Exchange.root = str(Path(sys.prefix).parent / "exchange")
c.CourseDirectory.course_id = "qcourse"
