"""Confine a program on macOS, with the system's own `sandbox-exec`."""

import json
import subprocess
import sys
from pathlib import Path

_PROGRAM = "/usr/bin/sandbox-exec"
_SYSTEM_FILES = [
    "/System/Library",
    "/usr/lib",
    "/usr/share",
    "/dev/urandom",
    "/private/var/db/dyld",
]
# Homebrew's Python links to libraries in other formulae.
_HOMEBREW = ["/opt/homebrew/Cellar", "/usr/local/Cellar"]
# What is not allowed here is denied: the network, other processes and the system's services.
_PROFILE = """(version 1)
(deny default)
(allow process-exec)
(allow signal process-info* (target self))
(allow file-read-metadata)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.version" "kern.hostname" "kern.usrstack64"))
(allow file-read* (literal "/"))
(allow file-read* file-map-executable {readable})
(allow file-read-data (require-all (vnode-type DIRECTORY) (require-any {listable})))
(allow file-read* file-write-data (literal "/dev/null"))
(allow file-read* file-write* {scratch})
"""


def obstacle() -> str:
    """Return why `sandbox-exec` cannot be used, or "" if it can."""
    try:
        trial = [_PROGRAM, "-p", "(version 1) (allow default)", "/usr/bin/true"]
        subprocess.run(trial, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return "sandbox-exec does not run"
    return ""


def launcher(readable: list[str], listable: list[str], scratch: Path) -> list[str]:
    """Return the words to put before a command, so that it runs confined."""
    # The profile applies before Python starts, so Python's own program files are needed too.
    python = [sys.executable, f"{sys.prefix}/pyvenv.cfg"]
    python += [f"{sys.base_prefix}/{name}" for name in ("Python", "Python3", "Resources")]
    profile = _PROFILE.format(
        readable=_filters([*readable, *python, *_SYSTEM_FILES, *_HOMEBREW]),
        listable=_filters(listable),
        scratch=_filters([str(scratch)]),
    )
    return [_PROGRAM, "-p", profile]


def _filters(paths: list[str]) -> str:
    quoted = (json.dumps(str(Path(path).resolve()), ensure_ascii=False) for path in paths)
    return " ".join(f"(subpath {path})" for path in quoted)
