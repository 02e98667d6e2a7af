# Grades a course folder under Docker or Podman. docs/anywhere.md has the commands.
ARG BASE=python:3.13-slim
FROM ${BASE}

# Students' code cannot enter /private, whatever permissions a folder that is mounted in it shows.
RUN mkdir -p /private/course && chmod 700 /private /root && python3 -m venv /opt/qcourse
ENV PATH=/opt/qcourse/bin:${PATH}

# Further libraries that your assignments need, as pip's arguments.
ARG ALSO=""
COPY . /private/qcourse
# The package holds the solutions, so it is closed too. The last step lists the fonts, once.
RUN pip install --no-cache-dir /private/qcourse ${ALSO} \
    && rm -r /private/qcourse \
    && chmod o= /opt/qcourse/lib/python3*/site-packages/qcourse \
    && MPLCONFIGDIR=/root/.cache/qcourse python -c "import matplotlib.font_manager"

WORKDIR /private/course
# Some of these folders are made anew for each run.
ENTRYPOINT ["/bin/sh", "-c", "chmod -f o-rw /tmp /var/tmp /dev/shm /dev/mqueue /run/lock; exec python -P -c 'from qcourse.cli.container import run; run()' \"$@\"", "qcourse"]
CMD ["--help"]
