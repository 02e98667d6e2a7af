"""What the container does around `qcourse`. The image itself needs an engine and a registry."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest

from qcourse.errors import CourseError
from qcourse.sandbox import host, stranger
from tests.hostile import needs_root
from tests.notebooks import ROOT


@needs_root
def test_all_that_root_made_goes_to_the_folders_owner(tmp_path):
    (course := tmp_path / "course").mkdir()
    (colleagues := course / "notes").touch()
    (outside := tmp_path / "outside").touch()
    (course / "link").symlink_to(outside)
    os.chown(course, 1234, 1235)
    os.chown(colleagues, 999, 999)
    start = [sys.executable, "-c", "from qcourse.cli.container import run; run()", "init", "."]
    assert [subprocess.run(start, cwd=course, capture_output=True).returncode for _ in "12"] == [
        0,
        1,
    ]
    owners = {(p.lstat().st_uid, p.lstat().st_gid) for p in course.rglob("*") if p != colleagues}
    assert (course / "source").is_dir() and owners == {(1234, 1235)}
    assert (colleagues.stat().st_uid, outside.stat().st_uid) == (999, 0)


def test_the_image_gets_what_the_package_needs_and_closes_what_the_trial_tries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {"pyproject.toml", "README.md", *wheel["packages"], *wheel["force-include"]}
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules and {rule[1:] for rule in rules if rule.startswith("!")} == needed
    entry = (ROOT / "Containerfile").read_text().split("ENTRYPOINT")[1].splitlines()[0]
    assert f"chmod -f o-rw {' '.join(stranger.SHARED)};" in json.loads(entry)[2]


def test_without_linux_it_refuses_and_gives_the_manuals_commands(masters, monkeypatch):
    master, manual = masters["qtable"], (ROOT / "docs/anywhere.md").read_text("utf-8")
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(CourseError, match=r"Linux 5.13[\s\S]*c.QCourse.confine = False") as refusal:
        host.Sandbox(master.policy, master.handout)
    commands = re.findall(r"docker (?:build .*|run .* qcourse grade)", str(refusal.value))
    assert [command in manual for command in commands] == [True, True]
