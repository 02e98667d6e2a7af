"""Stand-ins for each LMS's bulk upload of feedback. Each returns, by student, the files received.

Canvas's follows `infer_comment_context_from_filename` in its abstract_assignment.rb, and Moodle's
follows mod/assign/feedback/file/importziplib.php. Brightspace's follows one user's trials.
"""

import re
import zipfile
from collections import defaultdict


def _files(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def canvas(path, attachments, anonymous=None):
    """`attachments` has each user's latest, by id. A file arrives under its attachment's name."""
    received = defaultdict(dict)
    for name, data in _files(path).items():
        parts = [part for part in name.rpartition("/")[2].split("_") if part != "LATE"]
        if parts[0] == "anon":
            user, attachment = (anonymous or {}).get(parts[1]), parts[2]
        else:
            user, attachment, *_ = [*filter(str.isdigit, parts), None, None]
        assert not parts[-1].startswith("link"), name
        assert attachment in attachments.get(user, {}), f"Canvas would ignore {name}"
        received[user][attachments[user][attachment]] = data
    return received


def moodle(path, numbers):
    """`numbers` has the users of each participant's number or, for teams, of each group's."""
    received = defaultdict(dict)
    for name, data in _files(path).items():
        folder, _, file = name.partition("/")
        parts = folder.split("_", 4)
        assert parts[2:4] == ["assignsubmission", "file"], f"Moodle would ignore {name}"
        assert file[0] not in ".~", name
        for user in numbers[int(parts[1])]:
            received[user][file] = data
    return received


def brightspace(path, folder):
    received = defaultdict(dict)
    for name, data in _files(path).items():
        found = re.fullmatch(rf"(\d+)-{folder} - [^/]+/([^/]+)", name)
        assert found, f"Brightspace would ignore {name}"
        received[found[1]][found[2]] = data
    return received
