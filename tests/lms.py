"""Stand-ins for Canvas and Moodle: what each downloads, and the rules by which each imports.

Canvas's rules are those of gradebook_importer.rb, content_zipper.rb and abstract_assignment.rb.
Moodle's are those of importgradeslib.php, importziplib.php and the offline plugin's locallib.php.
"""

import csv
import io
import json
import re
import zipfile
from datetime import datetime, timedelta


def as_csv(rows, delimiter=","):
    csv.writer(table := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return table.getvalue().encode("utf-8-sig")


class Course:
    """`names` are by user number. An upload replaces the student's earlier one."""

    def __init__(self, names, out_of):
        self.names, self.out_of = names, out_of
        self.uploads, self.marks, self.feedback, self.count = {}, {}, {}, 9000

    def upload(self, user, content, name="work.ipynb", hours_late=0):
        self.count += 1
        self.uploads[user] = {"id": self.count, "name": name, "content": content}
        self.uploads[user]["hours_late"] = hours_late

    def download(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            for user, upload in self.uploads.items():
                # Each file is stamped with the time of the download. A minute passes per upload.
                time = datetime(2026, 1, 1) + timedelta(minutes=self.count)
                entry = zipfile.ZipInfo(self.file_name(user, upload), time.timetuple()[:6])
                archive.writestr(entry, upload["content"])
        return path


class Canvas(Course):
    def student(self, user):
        return f"{re.sub(r'[^0-9a-zë_]', '', self.names[user].lower())}_{user}"

    def file_name(self, user, upload):
        name = self.student(user).rpartition("_")[0] + "_LATE" * bool(upload["hours_late"])
        return f"{name}_{user}_{upload['id']}_{upload['name']}"

    def rows(self):
        about = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
        return [
            [*about, "Week 10 (70)", "Week 1: peaks (71)", "Current Score"],
            [*[""] * 5, "", "Manual Posting", ""],
            ["    Points Possible", *[""] * 4, "10.00", f"{self.out_of:.2f}", "(read only)"],
            *(
                [name, str(user), f"00{user}", "", "A", "7.50", self.marks.get(user, ""), "75.00"]
                for user, name in self.names.items()
            ),
        ]

    def import_gradebook(self, content):
        header, *rows = csv.reader(io.StringIO(content.decode("utf-8"), newline=""))
        assert "Student" in header[0] and "ID" in header[1] and "Section" in header[4]
        assert len(header) == 6  # Any other assignment's cells would be imported too.
        column = next(n for n, title in enumerate(header) if title.endswith("(71)"))
        for row in rows:
            if "Points Possible" in row[0]:
                assert float(row[column]) == self.out_of
            elif not all(re.fullmatch(r"\s*(Manual Posting)?", cell) for cell in row):
                assert int(row[1]) in self.names and re.fullmatch(r"[\d.]*|EX", row[column])
                self.marks[int(row[1])] = row[column]  # A blank erases a mark.
        self.marks = {user: mark for user, mark in self.marks.items() if mark}
        return column

    def import_feedback(self, archive):
        for name in archive.namelist():
            user, upload = [int(part) for part in name.split("_") if part.isdecimal()][:2]
            assert self.uploads[user]["id"] == upload
            # The student sees the file under the name of their own upload.
            content = archive.read(name)
            if self.uploads[user]["name"].endswith(".ipynb"):
                self.feedback[user] = "".join(json.loads(content)["cells"][0]["source"])
            else:
                self.feedback[user] = content.decode()


class Moodle(Course):
    def student(self, user):
        return f"{self.names[user]}_{user}"

    def file_name(self, user, upload):
        return f"{self.student(user)}_assignsubmission_file/{upload['name']}"

    def status(self, user):
        if user not in self.uploads:
            return "No submission - Assignment is overdue by: 3 days 1 hour -  - "
        days, hours = divmod(self.uploads[user]["hours_late"], 24)
        late = f"{days} day " * bool(days) + f"{hours} hours late - " if days or hours else ""
        return f"Submitted for grading - {late} - "

    def rows(self):
        header = "Identifier,Full name,Status,Grade,Maximum grade,Grade can be changed"
        return [
            [*header.split(","), "Last modified (grade)", "Feedback comments"],
            *(
                [f"Participant {user}", name, self.status(user), self.marks.get(user, "")]
                + [f"{self.out_of:.2f}", "Yes", "-", '=See me, "soon".\nThanks']
                for user, name in self.names.items()
            ),
        ]

    def import_gradebook(self, content):
        header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        identifier, column, _ = map(header.index, ("Identifier", "Grade", "Last modified (grade)"))
        for row in rows:
            user = int(row[identifier][len("Participant ") :])
            assert len(row) == len(header) and user in self.names
            if row[column] and 0 <= float(row[column]) <= self.out_of:
                self.marks[user] = row[column]
        return column

    def import_feedback(self, archive):
        for name in archive.namelist():
            _, user, kind, plugin, _ = name.split("_", 4)
            assert name[0] not in ".~" and (kind, plugin) == ("assignfeedback", "file")
            assert int(user) in self.names
            self.feedback[int(user)] = archive.read(name).decode()
