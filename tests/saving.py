"""The same stories, saved in every form that `--data` takes."""

import csv
import gzip
import io
import json
import shutil
import struct

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from helpers import write_rows

from pgtutor.text import tokenize


def csv_text(rows, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
    book.save(path)
    return path


def table(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def tokenized(text):
    return " ".join(tokenize(text))


def tagged(summary, tag):
    return " ".join(f"<{tag}> {tokenized(line)} </{tag}>" for line in summary.splitlines())


def story_text(row, spell=str):
    paragraphs = [spell(paragraph) for paragraph in row["article"].split("\n\n")]
    highlights = [f"@highlight\n\n{spell(line)}" for line in row["highlights"].splitlines()]
    return "\n\n".join(paragraphs + highlights)


def stories(folder, rows, spell=str):
    for row in rows:
        written(folder / "stories" / "cnn" / f"{row['id']}.story", story_text(row, spell))
    return folder / "stories"


def archived(kind):
    return lambda folder, rows: (
        folder / shutil.make_archive(folder / "all", kind, stories(folder, rows))
    )


def field(number, content):
    length, size = b"", len(content)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def tf_record(**features):
    entries = (
        field(1, k.encode()) + field(2, field(1, field(1, v.encode()))) for k, v in features.items()
    )
    example = field(1, b"".join(field(1, entry) for entry in entries))
    return struct.pack("<q", len(example)) + example


def chunk(folder, rows):
    records = (
        tf_record(abstract=tagged(r["highlights"], "s"), article=tokenized(r["article"]))
        for r in rows
    )
    return written(folder / "test_000.bin", b"".join(records))


def parallel(folder, rows, ends, spell):
    written(
        folder / f"test.{ends[0]}", "".join(" ".join(r["article"].split()) + "\n" for r in rows)
    )
    return written(folder / f"test.{ends[1]}", "".join(spell(r["highlights"]) + "\n" for r in rows))


def saved_to_disk(folder, rows):
    import datasets

    own = datasets.Dataset.from_list(rows)
    datasets.DatasetDict(train=own.select([0]), test=own).save_to_disk(folder / "saved")
    return folder / "saved"


def parquet(folder, rows):
    pq.write_table(pa.Table.from_pylist(rows), folder / "a.parquet")
    return folder / "a.parquet"


def renamed(rows, article, summary):
    return [{"ID": r["id"], article: r["article"], summary: r["highlights"]} for r in rows]


def unquoted_tsv(folder, rows):
    lines = ["\t".join(" ".join(cell.split()) for cell in row) for row in table(rows)]
    return written(folder / "a.tsv", "\n".join(lines))


def by_column(rows):
    return {name: {str(n): row[name] for n, row in enumerate(rows)} for name in rows[0]}


FORMS = {
    "kaggle": lambda f, rows: written(
        f / "test.csv", csv_text(renamed(rows, "article", "highlights"))
    ),
    "other names": lambda f, rows: written(
        f / "a.csv", csv_text(renamed(rows, " Document", "ABSTRACT"))
    ),
    "tsv": lambda f, rows: written(f / "a.tsv", csv_text(rows, delimiter="\t")),
    "unquoted tsv": unquoted_tsv,
    "unicode text": lambda f, rows: written(
        f / "a.txt", csv_text(rows, delimiter="\t").encode("utf-16")
    ),
    "gzip": lambda f, rows: written(f / "a.csv.gz", gzip.compress(csv_text(rows).encode())),
    "jsonl": lambda f, rows: write_rows(f / "a.jsonl", rows),
    "lines called json": lambda f, rows: write_rows(f / "a.json", rows),
    "json": lambda f, rows: written(f / "a.json", json.dumps(rows, indent=2)),
    "wrapped json": lambda f, rows: written(f / "a.json", json.dumps({"version": 1, "data": rows})),
    "json by column": lambda f, rows: written(f / "a.json", json.dumps(by_column(rows))),
    "xlsx": lambda f, rows: workbook(
        f / "a.xlsx", notes=[["hello"]], data=[["Title"], [], *table(rows)]
    ),
    "parquet": parquet,
    "save_to_disk": saved_to_disk,
    "stories": stories,
    "tokenized stories": lambda f, rows: stories(f, rows, tokenized),
    "tar.gz": archived("gztar"),
    "zip": archived("zip"),
    "bin": chunk,
    "source and target": lambda f, rows: parallel(
        f, rows, ("source", "target"), lambda s: " ".join(s.split())
    ),
    "src and tagged tgt": lambda f, rows: parallel(
        f, rows, ("txt.src", "txt.tgt.tagged"), lambda s: tagged(s, "t")
    ),
}
