"""Make one folder of gradings.zip with an earlier release's own code.

PYTHONPATH=RELEASE python make_gradings.py INPUTS OUT, where INPUTS is gradebooks.zip unpacked.
"""

import csv
import inspect
import sys
from pathlib import Path

from pgtutor.classroom.grading.run import grade

inputs, out = map(Path, sys.argv[1:])
is_format_2 = "gradebook" in inspect.signature(grade).parameters
options = {"gradebook": inputs / "ex.csv"} if is_format_2 else {}
grade(inputs / "week1.py", inputs / "c_old.zip", out, seed=7, jobs=1, **options)

with (out / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
    rows = [row | {"mark": "1.5", "comment": "-0.5 for the reason"} for row in csv.DictReader(file)]
with (out / "marks.csv").open("w", encoding="utf-8", newline="") as file:
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
if is_format_2:
    with (out / "overrides.csv").open("a", encoding="utf-8") as file:
        file.write("team1_12,peak,2,Copied.\nleeann_11,real_mean,1,Nearly.\n")
    grade(inputs / "week1.py", inputs / "c_old.zip", out, seed=7, jobs=1)

grade(inputs / "week1.py", inputs / "c_new.zip", out, seed=7, jobs=1)
