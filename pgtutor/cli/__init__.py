"""The `pgtutor` command. It parses arguments and prints; `pgtutor.api` does the work."""

import io
import sys
from collections.abc import Sequence

from pgtutor import UserError
from pgtutor.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Windows pipes default to less.
    options = vars(build_parser().parse_args(argv))
    try:
        options.pop("command")(**options)
    except UserError as error:
        print(f"pgtutor: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
