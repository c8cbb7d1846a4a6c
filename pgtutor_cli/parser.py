"""An argument parser that never lets a repeated option replace the earlier one."""

from argparse import ArgumentParser, Namespace
from typing import Any


class Parser(ArgumentParser):
    """Its options must have no defaults, since any value that is already there counts as given."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse as usual, but stop when an option gets a second, different value."""
        parser = self

        class SetOnce(Namespace):
            def __setattr__(self, name: str, value: Any) -> None:
                if name in self and not _keeps(getattr(self, name), value):
                    parser._refuse_repeat(name, getattr(self, name), value)
                super().__setattr__(name, value)

        return super().parse_known_args(args, SetOnce() if namespace is None else namespace)

    def _refuse_repeat(self, name: str, first: Any, second: Any) -> None:
        actions = [action for action in self._actions if action.dest == name]
        flags = "/".join(flag for action in actions for flag in action.option_strings)
        self.error(f"{flags} is given twice, as {first} and as {second}. Give it once.")


def _keeps(first: Any, second: Any) -> bool:
    """Whether the second value is the first, or a list that only adds to it."""
    if isinstance(first, list):
        return bool(second[: len(first)] == first)
    return bool(second == first)
