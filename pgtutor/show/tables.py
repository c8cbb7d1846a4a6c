"""A small table that a notebook shows as HTML, and a terminal as text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from tabulate import tabulate


@dataclass(eq=False)
class Table:
    """A table given as {row label: {column: value}}. `table["row"]["column"]` reads a value."""

    rows: Mapping[str, Mapping[str, Any]]
    note: str = ""  # shown below the table
    digits: int = 2  # decimal places of floats

    def __getitem__(self, label: str) -> Mapping[str, Any]:
        return self.rows[label]

    def __repr__(self) -> str:
        return f"{self._render('plain')}\n{self.note}".rstrip()

    def _repr_html_(self) -> str:
        # JupyterLab aligns cells right unless told otherwise, and tabulate does not tell it.
        label = r'<tr><th style="text-align:left">\1</th>'
        table = re.sub("<tr><td>([^<]*)</td>", label, self._render("html"))
        note = f"<p><small>{escape(self.note.replace('`', ''))}</small></p>" if self.note else ""
        return table + note

    def _render(self, style: str) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        cells = [
            [label, *(self._format(row.get(column)) for column in columns)]
            for label, row in self.rows.items()
        ]
        align = ["left", *["right"] * len(columns)]
        return tabulate(cells, ["", *columns], style, disable_numparse=True, colalign=align)

    def _format(self, value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.{self.digits}f}"
        if type(value) is int:
            return f"{value:,}"
        return "-" if value is None else str(value)
