#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
cd "$(dirname "$0")"
[ -d source ] || cd ..
mkdir -p submission results
chmod o= source submission results
umask 022 # students' code runs as another user, who must read the libraries

if ! python3 -c 'import ensurepip' 2>/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq python3-venv ca-certificates
fi

# The image's own Python may be too old, so it only fetches the one that grades.
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --no-cache-dir 'py-rattler>=0.30,<0.31' uv
rm -rf python
"$tools/bin/python" -I source/qcourse/gradescope/get_python.py source/conda.txt python "$tools/cache"
"$tools/bin/uv" pip install --quiet --no-cache --python python/bin/python \
    --requirement source/requirements.txt
# Only Jupyter's server needs this, and it would add seconds to every start.
"$tools/bin/uv" pip uninstall --quiet --python python/bin/python rfc3987-syntax

# The build fails unless the solution earns full marks here. That also fills Python's caches.
cd source
../python/bin/python -Es -m qcourse.gradescope.run prove
