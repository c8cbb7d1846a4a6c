"""Work out which version of each student's work counts, whatever the order of the downloads."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from pgtutor_teach.grading.grader import Result
from pgtutor_teach.grading.ledger import Fact, Ledger, digest
from pgtutor_teach.grading.names import Origin, origin_of

REPLACED = "Another download has the work that counts."
BEHIND = "The worksheet shows a later submission than the graded one. Download the files again."


@dataclass(frozen=True)
class Submission:
    """One student's files, as one download had them."""

    student: str
    file: str  # the one to grade
    content: str  # a hash of that file
    signature: str  # a hash of all the files and their names
    download: str
    outcomes: dict[str, str]  # what became of each file
    review: list[str]  # reasons to review the choice of file
    upload: int = 0  # Canvas's highest upload number
    times: list[float] = field(default_factory=list)  # the span in which the files were stamped
    # By participant, when Moodle says that the work was modified, and by how many days it is late.
    worksheet: dict[str, list[Any]] = field(default_factory=dict)
    wanted: str | None = None  # the value of the `file` override
    # These come from folders of earlier formats.
    replaces: list[str] = field(default_factory=list)  # the signatures of older downloads
    formerly: str = ""  # an earlier name of the student

    @property
    def origin(self) -> Origin | None:
        """What the file's name says, unless it only happens to look like one from an LMS."""
        origin = origin_of(self.file)
        return origin if origin and origin.student == self.student else None

    @property
    def key(self) -> str:
        """Who handed it in. A name can change in the LMS, but a number cannot."""
        if self.origin and self.origin.user:
            return f"{self.origin.lms}/{self.origin.user}"
        return self.student


@dataclass(frozen=True)
class Record:
    """The work that counts for one student or group."""

    student: str
    file: str = ""  # empty for a student in the gradebook who handed nothing in
    note: str = ""
    result: Result = field(default_factory=Result)
    pending: bool = False  # whether the file has yet to be graded
    content: str = ""  # the hash of each version that may be the latest
    upload: int = 0
    outcomes: dict[str, str] = field(default_factory=dict)
    review: list[str] = field(default_factory=list)
    undecided: str = ""  # a reason for review, if nothing tells which version is the latest
    names: list[str] = field(default_factory=list)  # all names that the student has had
    origins: list[Origin] = field(default_factory=list)  # the graded file's first
    days_late: dict[str, int | None] = field(default_factory=dict)  # by Moodle's participant
    late: bool = False  # according to Canvas
    versions: list[str] = field(default_factory=list)
    wanted: str | None = None  # the `file` override under which the file was chosen

    @property
    def origin(self) -> Origin | None:
        """What the LMS's name for the graded file says."""
        return self.origins[0] if self.origins else None

    @property
    def alias(self) -> str:
        """The code that stands for the name in anonymous marking."""
        return f"s-{digest('alias', self.student)[:6]}"


class Version:
    """One state of a student's work, with every download that had it."""

    def __init__(self, submissions: list[Submission], result: Result | None) -> None:
        self.submissions, self.result = submissions, result
        # The newest download speaks for the version. Of equals, one with a rival file does.
        self.newest = max(reversed(submissions), key=lambda each: (each.times, each.review))
        self.name = version_of(self.newest)
        self.signatures = {each.signature for each in submissions}
        self.replaces = {signature for each in submissions for signature in each.replaces}
        spans = [each.times for each in submissions if each.times]
        exact = [span for span in spans if span[0]]  # An earlier format knows only the span's end.
        self.times = sorted(time for span in exact or spans for time in span)
        self.stamps = sorted(_stamp(each) for each in submissions if each.worksheet)

    def is_later_than(self, other: "Version") -> bool:
        """Whether some fact says that it is later, and none says the opposite."""
        return self._seems_later_than(other) and not other._seems_later_than(self)

    def _seems_later_than(self, other: "Version") -> bool:
        if other.signatures & self.replaces:
            return True
        upload, other_upload = self.newest.upload, other.newest.upload
        if upload and other_upload and upload != other_upload:
            return upload > other_upload
        have_stamps = self.stamps and other.stamps
        if have_stamps and (self.stamps[0] > other.stamps[0] or self.stamps[-1] > other.stamps[-1]):
            return True
        if self.times and other.times and self.times[0] > other.times[-1]:
            return True
        # Format 1 kept no hash of the file. Its result stands until the same marks come out again.
        if not self.newest.signature:
            return other.result is None
        if not other.newest.signature and other.result and self.result:
            same_upload = upload > 0 and upload == other_upload
            return same_upload or _points(other.result) in ({}, _points(self.result))
        return False


def stored_results(ledger: Ledger) -> dict[tuple[str, str], Fact]:
    """Return the newest result for each student's key and file's hash."""
    return {(fact["key"], fact["content"]): fact for fact in ledger.all("result")}


def version_of(submission: Submission) -> str:
    """Return a name that all downloads of the same work share."""
    return f"{submission.upload}-{submission.content}"


def records_in(ledger: Ledger, same_as: dict[str, str] | None = None) -> list[Record]:
    """Return each student's record. `same_as` joins keys that stand for one group."""
    submissions = [Submission(**fact) for fact in ledger.all("submission")]
    # The first release misread some of Canvas's names, so its files go to their present owner.
    owners = {file: each.key for each in submissions if each.signature for file in each.outcomes}
    # A `file` override changes which file of a download is graded, so the last choice holds.
    choices = {(each.student, each.signature): each for each in submissions}
    students: dict[str, dict[str, list[Submission]]] = defaultdict(lambda: defaultdict(list))
    for each in submissions:
        key = each.key if each.signature else owners.get(each.file, each.key)
        choice = choices[each.student, each.signature]
        if same_as:
            key = same_as.get(key, key)
        seen = replace(choice, times=each.times, worksheet=each.worksheet, replaces=each.replaces)
        seen = replace(seen, download=each.download, formerly=each.formerly)
        students[key][version_of(choice)].append(seen)

    results = stored_results(ledger)
    records = []
    for downloads in students.values():
        versions = []
        for _, copies in sorted(downloads.items()):
            fact = results.get((copies[0].key, copies[0].content))
            versions.append(Version(copies, Result.from_stored(fact["result"]) if fact else None))
        keys = {each.key for version in versions for each in version.submissions}
        chosen = [fact for fact in ledger.all("chosen") if fact["key"] in keys]
        records.append(_record(versions, chosen[-1] if chosen else None))
    return sorted(records, key=lambda record: record.student)


def _record(versions: list[Version], chosen: Fact | None) -> Record:
    """Describe the latest of one student's versions, among those that were not set aside."""
    eligible = [each for each in versions if not chosen or each.name not in chosen["instead_of"]]
    eligible = eligible or versions
    latest = [each for each in eligible if not any(v.is_later_than(each) for v in eligible)]
    latest = latest or eligible
    version = latest[0]
    submission, result = version.newest, version.result or Result()
    others = [each for each in versions if each is not version]
    everything = [each for other in versions for each in other.submissions]

    review, undecided = list(submission.review), ""
    if len(latest) > 1:
        downloads = " or ".join(sorted(each.newest.download for each in latest))
        undecided = (
            f"Nothing tells whether {downloads} has the latest work. "
            "Grade the right download with --student."
        )
    if others and version.result and not result.readable:
        review.append("It replaces earlier work. To go back, grade that download with --student.")
    # A worksheet that already came with another version describes that one.
    stale = {other.stamps[0] for other in others if other.stamps}
    fresh = [each for each in version.submissions if each.worksheet and _stamp(each) not in stale]
    if len({_stamp(each)[0] for each in fresh} - {""}) > 1:
        review.append(BEHIND)

    late = any(each.origin and each.origin.late for each in version.submissions)
    notes = []
    if len(submission.outcomes) > 1:
        notes.append(f"One of {len(submission.outcomes)} files: see files.csv.")
    if late:
        notes.append("Marked late by Canvas.")
    if any(other.is_later_than(version) for other in others):
        notes.append("It was chosen with --student over later work.")
    replaced = sorted(file for other in others for file in other.newest.outcomes)
    origins = [each.origin for each in everything if each.origin]
    names = [name for each in everything for name in (each.formerly, each.student) if name]
    return Record(
        student=submission.student,
        file=submission.file,
        note=" ".join(notes),
        result=result,
        pending=version.result is None,
        content=" ".join(each.newest.content for each in latest),
        upload=submission.upload,
        outcomes=dict.fromkeys(replaced, REPLACED) | submission.outcomes,
        review=review,
        undecided=undecided,
        names=list(dict.fromkeys(names)),
        origins=[submission.origin, *origins] if submission.origin else [],
        days_late=_days_late(fresh),
        late=late,
        versions=[each.name for each in versions],
        wanted=submission.wanted,
    )


def _stamp(submission: Submission) -> tuple[str, int]:
    """When the worksheet says that the work came in, or else how late."""
    modified = max(time for time, _ in submission.worksheet.values())
    if modified:
        return modified, 0
    return "", max(days or 0 for _, days in submission.worksheet.values())


def _days_late(submissions: list[Submission]) -> dict[str, int | None]:
    """Take each participant's lateness from the newest worksheets, or None if they disagree."""
    rows = defaultdict(list)
    for submission in submissions:
        for user, (modified, days) in submission.worksheet.items():
            if days is not None:
                rows[user].append((modified, days))
    found: dict[str, int | None] = {}
    for user, seen in rows.items():
        newest = max(modified for modified, _ in seen)
        counts = {days for modified, days in seen if modified == newest}
        # Work that was not modified can become less late only through an extension.
        found[user] = min(counts) if newest or len(counts) == 1 else None
    return found


def _points(result: Result) -> dict[str, float]:
    return {name: mark.points for name, mark in result.marks.items()}
