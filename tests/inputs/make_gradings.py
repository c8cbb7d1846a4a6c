"""Make one folder of gradings.zip with an earlier release's own code.

PYTHONPATH=RELEASE python make_gradings.py INPUTS OUT, where INPUTS is gradebooks.zip unpacked.
"""

import csv
import inspect
import json
import sys
import zipfile
from pathlib import Path

from pgtutor.classroom.assignments.handout import notebook
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.run import grade

inputs, folder = map(Path, sys.argv[1:])
folder.mkdir()
out = folder / "out"
worked = json.dumps(notebook(Assignment(inputs / "week1.py", 7), worked=True))
draft = worked.replace("attention.amax(dim=-1)", "attention")
for name, upload, content in (("c_old.zip", 9001, draft), ("c_new.zip", 9005, worked)):
    with zipfile.ZipFile(folder / name, "w") as archive:
        archive.writestr(f"leeann_11_{upload}_w.ipynb", content)
        archive.writestr("team1_12_9002_w.ipynb", worked)

is_format_2 = "gradebook" in inspect.signature(grade).parameters
options = {"gradebook": inputs / "ex.csv"} if is_format_2 else {}
grade(inputs / "week1.py", folder / "c_old.zip", out, seed=7, jobs=1, **options)

with (out / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
    rows = [row | {"mark": "1.5", "comment": "-0.5 for the reason"} for row in csv.DictReader(file)]
with (out / "marks.csv").open("w", encoding="utf-8", newline="") as file:
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
if is_format_2:
    with (out / "overrides.csv").open("a", encoding="utf-8") as file:
        file.write("team1_12,peak,2,Copied.\nleeann_11,real_mean,1,Nearly.\n")
    grade(inputs / "week1.py", folder / "c_old.zip", out, seed=7, jobs=1)

grade(inputs / "week1.py", folder / "c_new.zip", out, seed=7, jobs=1)
