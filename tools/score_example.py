"""Run examples/pointer_generator.py with its defaults, and write data/results/one_file.json.

python tools/score_example.py FOLDER        (a copy of CNN/DailyMail; about an hour)
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from recording import record

import pgtutor
from pgtutor import resources

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    data, printed = parser.parse_args().folder, ""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-u", str(resources.EXAMPLE), "--data", data, "--out", out]
        started = perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            for line in run.stdout or ():
                print(line, end="", flush=True)
                printed += line
        if run.returncode:
            sys.exit(run.returncode)
        minutes = (perf_counter() - started) / 60
        scores = pgtutor.evaluate(data, predictions=Path(out, "predictions.jsonl"), sample=2000)
    curve = re.findall(r"step (\d+): validation loss (\S+)", printed)
    about = {
        "curve": [[int(step), float(loss)] for step, loss in curve],
        "its_own_scores": {k: float(v) for k, v in re.findall(r"(rouge\w+): (\S+)", printed)},
    }
    record("one_file", scores.report | about | {"minutes": minutes})
