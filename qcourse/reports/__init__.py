"""What people read and upload: feedback, the class report, grades.csv and LMS sheets."""
