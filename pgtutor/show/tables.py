"""A small table that a notebook shows as HTML, and a terminal as text."""

from collections.abc import Mapping
from html import escape
from typing import Any


class Table:
    """`table["row"]["column"]` reads a value."""

    def __init__(
        self, rows: Mapping[str, Mapping[str, Any]], note: str = "", digits: int = 2
    ) -> None:
        self.rows, self.note = rows, note
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        self._cells = [["", *columns]] + [
            [str(label), *(_shown(row.get(column), digits) for column in columns)]
            for label, row in rows.items()
        ]

    def __getitem__(self, label: str) -> Mapping[str, Any]:
        return self.rows[label]

    def __repr__(self) -> str:
        first, *widths = (max(map(len, column)) for column in zip(*self._cells, strict=True))
        lines = [
            "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
            for label, *cells in self._cells
        ]
        return "\n".join([*lines, self.note]).rstrip()

    def _repr_html_(self) -> str:
        header, *rows = ([escape(cell) for cell in row] for row in self._cells)
        body = "".join(
            f'<tr><th style="text-align:left">{label}</th><td>{"</td><td>".join(cells)}</td></tr>'
            for label, *cells in rows
        )
        note = f"<p><small>{escape(self.note.replace('`', ''))}</small></p>" if self.note else ""
        head = f"<tr><th>{'</th><th>'.join(header)}</th></tr>"
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{note}"


def _shown(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    return "-" if value is None else f"{value:,}" if type(value) is int else str(value)
