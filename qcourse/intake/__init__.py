"""From a folder, a zip or an LMS's bulk download to nbgrader's `submitted/`."""
