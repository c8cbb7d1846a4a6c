"""What the scripts that write data/results/ share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from typing import Any

from pgtutor import resources
from pgtutor.support.devices import machine
from pgtutor.support.files import write_json


def parse_with_names(parser: ArgumentParser, known: Collection[str]) -> Namespace:
    """Parse a command line that ends in some of the `known` names. Giving none means all."""
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    options = parser.parse_args()
    for name in options.names:
        if name not in known:
            parser.error(f"There is no '{name}'. Choose from: {', '.join(known)}.")
    options.names = options.names or list(known)
    return options


def record(name: str, results: dict[str, Any]) -> None:
    """Store `results`, with this machine's description, where `classroom.recorded(name)` reads."""
    write_json(resources.RESULTS / f"{name}.json", results | {"machine": machine()})
