#!/bin/sh
# Sets up a small JupyterHub for one course. Run it as root:
#
#     install.sh FOLDER INSTRUCTOR
#
# INSTRUCTOR is an existing Unix user. PYTHON must name a Python that every user can run.
set -eu
hub=$1 instructor=$2
here=$(cd "$(dirname "$0")" && pwd)
umask 022
mkdir -p "$hub"

"${PYTHON:-python3}" -m venv "$hub/students"
"$hub/students/bin/pip" install --quiet uv
install_in() { place=$1; shift; "$hub/students/bin/uv" pip install --quiet --compile-bytecode --python "$hub/$place" "$@"; }

# The package holds every solution, so students' environment gets the libraries without it.
install_in students jupyterhub 'nbgrader>=0.9.6,<0.10' gymnasium numba seaborn tqdm
for tool in formgrader create-assignment course-list; do
    "$hub/students/bin/jupyter" labextension disable --level=sys_prefix "@jupyter/nbgrader:$tool"
done
"$hub/students/bin/jupyter" server extension disable --sys-prefix nbgrader.server_extensions.formgrader

install -d -m 700 -o "$instructor" "$hub/instructor"
"${PYTHON:-python3}" -m venv "$hub/instructor"
install_in instructor jupyterhub "$here/../.."

install -d -m 1777 "$hub/exchange"
for place in students instructor; do
    cp "$here/nbgrader_config.py" "$hub/$place/etc/jupyter/"
done
cp "$here/jupyter_server_config.py" "$hub/instructor/etc/jupyter/"
cp "$here/jupyterhub_config.py" "$hub/"
runuser -l "$instructor" -c '"$0" init course' "$hub/instructor/bin/qcourse"
echo "Start the hub with: cd $hub && students/bin/jupyterhub"
