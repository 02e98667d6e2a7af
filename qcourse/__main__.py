from qcourse.cli import main

main()
