"""The `pgtutor` command. It parses arguments and prints; `pgtutor.api` does the work."""

import io
import os
import sys
from collections.abc import Sequence

from pgtutor import UserError
from pgtutor_cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Windows pipes default to less.
    options = vars(build_parser().parse_args(argv))
    try:
        options.pop("command")(**options)
        sys.stdout.flush()  # Here a failure can still be reported.
    except UserError as error:
        print(f"pgtutor: error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.filename is None and sys.stdout is sys.__stdout__:
            # Python would otherwise try to write the rest at exit, and fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):  # The reader has had enough, as `head` does.
            return 141
        what = f"use {str(error.filename)[:200]}" if error.filename else "write the output"
        print(f"pgtutor: error: Cannot {what}: {error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
