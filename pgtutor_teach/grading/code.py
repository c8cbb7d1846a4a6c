"""Mark the functions of one submission, by running their versions in a sandbox.

Once a kernel has seen a hidden test or a solution, anything that it says could repeat them. So the
visible tests of all questions run first, and feedback quotes only what was said then.
"""

from dataclasses import dataclass, field, replace

from pgtutor.classroom.cases import Case, Outcome
from pgtutor_exercises.checking import RIGHT, UNTRIED, find_fault, judge
from pgtutor_teach.grading import review
from pgtutor_teach.grading.sandbox import UNREADABLE, Sandbox, Stopped
from pgtutor_teach.grading.versions import StudentCode, Version

NOT_ATTEMPTED = "Not attempted."
Reply = tuple[list[Outcome], list[str]]


@dataclass(frozen=True)
class Task:
    """A question that asks for code, with its test cases."""

    name: str
    visible: list[Case]
    visible_points: float
    hidden: list[Case] = field(default_factory=list)
    hidden_points: float = 0
    planted: str = ""  # the description of its planted bug, if it has one
    solution: list[str] = field(default_factory=list)  # the program that defines the right function


@dataclass(frozen=True)
class Mark:
    """The points for one question, and what is said about them."""

    points: float
    feedback: str  # shown to the student, so it reveals no hidden test's inputs or values
    mistake: str | None = None  # a short description, counted in mistakes.csv


@dataclass(frozen=True)
class Attempt:
    """How one version of an answer fared."""

    mark: Mark
    version: Version | None = None  # None if there was nothing to run
    reason: str = ""  # for review
    retry: bool = False  # whether the machine may be the cause, so that it must not be cached
    stopped: bool = False
    passes_visible: bool = False


BLANK = Attempt(Mark(0, NOT_ATTEMPTED, NOT_ATTEMPTED))


class CodeMarker:
    """Marks each task. With `lend_solutions`, ours may replace a wrong answer that it calls."""

    def __init__(
        self, tasks: list[Task], code: StudentCode, sandbox: Sandbox, lend_solutions: bool = True
    ) -> None:
        self.tasks, self.code, self.sandbox = tasks, code, sandbox
        self.lend_solutions = lend_solutions
        self.versions = {task.name: code.versions(task.name) for task in tasks}
        self.may_run_everything = True
        # {(a task's name, a version): its outcomes on the visible tests and its failed statements}
        self.quotable: dict[tuple[str, Version], Reply | Stopped] = {}

    def mark(self) -> dict[str, Attempt]:
        """Return the best attempt at each task."""
        for task in self.tasks:
            self._run_visible_tests(task)
        best = {task.name: self._best_version(task) for task in self.tasks}
        # The student's other cells run only now, since they can change the kernel's state.
        for step in (self._without_carried_mistakes, self._with_everything):
            for task in self.tasks:
                if not _is_right(best[task.name]) and not best[task.name].stopped:
                    best[task.name] = step(task, best)
        return {task.name: self._with_review_reason(task, best[task.name]) for task in self.tasks}

    def _run_visible_tests(self, task: Task) -> None:
        stops = 0
        for version in self.versions[task.name]:
            try:
                outcomes, failed = self._ask(version, task.visible, {})
                self.quotable[task.name, version] = outcomes, failed
                _, passes = _score(replace(task, hidden=[]), outcomes, may_quote=False)
                if passes:
                    return
            except Stopped as stop:
                self.quotable[task.name, version] = stop
                stops += 1
                if stops == 2:
                    return

    def _best_version(self, task: Task) -> Attempt:
        attempts: list[Attempt] = []
        for version in self.versions[task.name]:
            attempt = self._run(task, version)
            if attempt.version:
                attempts.append(attempt)
            if _is_right(attempt) or sum(each.stopped for each in attempts) == 2:
                break
        best = max(attempts, key=lambda each: each.mark.points, default=BLANK)
        if best.version and best is not attempts[0] and not best.version.checked:
            which = f"the one in cell {best.version.cell}, which earns most, was counted"
            best = replace(best, reason=f"`{task.name}` has several versions, and {which}.")
        unlucky = [each for each in attempts if each.retry]
        if unlucky and not _is_right(best):
            best = replace(best, reason=unlucky[0].reason, retry=True)
        return best

    def _without_carried_mistakes(self, task: Task, best: dict[str, Attempt]) -> Attempt:
        """An answer that calls a wrong answer is tried with the right one in its place."""
        so_far = best[task.name]
        if not self.versions[task.name]:
            return so_far
        version = self.versions[task.name][0]
        called = (t for t in self.tasks if t is not task and t.name in version.uses)
        stand_ins = {t.name: t.solution for t in called if not _is_right(best[t.name])}
        if not stand_ins or not all(stand_ins.values()):
            return so_far
        names = " and ".join(f"`{name}`" for name in stand_ins)
        if not self.lend_solutions or self._gives_away(task, stand_ins):
            reason = f"`{task.name}` may be wrong only because it calls {names}."
            return replace(so_far, reason=so_far.reason or reason)
        attempt = self._run(task, version, stand_ins)
        if attempt.mark.points <= so_far.mark.points:
            return so_far
        said = "Right." if _is_right(attempt) else "Partly right."
        said += f" It was tested with our {names}, so that no mistake counts twice."
        return replace(attempt, mark=replace(attempt.mark, feedback=said))

    def _gives_away(self, task: Task, stand_ins: dict[str, list[str]]) -> bool:
        """Whether the stand-ins hold a definition that the student had to write for this task."""
        to_write = set(task.solution) - {each.code for each in self.code.outline.statements}
        for other in self.tasks:
            if set(other.solution) < set(task.solution):  # The task is meant to build on it.
                to_write -= set(other.solution)
        lent = {statement for program in stand_ins.values() for statement in program}
        return any(each.startswith(("def ", "class ", "@")) for each in lent & to_write)

    def _with_everything(self, task: Task, best: dict[str, Attempt]) -> Attempt:
        """A line such as `table.append(x)` matters to an answer without defining a name."""
        attempt = best[task.name]
        version = attempt.version or self.code.as_checked(task.name)
        added = (statement for statement in version.program if statement in self.code.added)
        has_variables = any(not (statement.defines or statement.is_import) for statement in added)
        unexplained = has_variables or attempt.reason or self._pass_is_lost(task, attempt)
        if not (self.may_run_everything and unexplained):
            return attempt
        whole = self._run(task, self.code.everything_before(version))
        self.may_run_everything = not whole.stopped
        return replace(whole, reason="") if whole.mark.points > attempt.mark.points else attempt

    def _with_review_reason(self, task: Task, attempt: Attempt) -> Attempt:
        if _is_right(attempt):
            return attempt
        broken = review.syntax_error(task.name, self.code)
        if broken:
            mark = attempt.mark if attempt.mark.points else Mark(0, broken, "A syntax error.")
            return replace(attempt, mark=mark, reason=broken)
        reason = attempt.reason
        if not reason and self._pass_is_lost(task, attempt):
            reason = (
                f"The notebook shows that `{task.name}` passed its check, but it does not here."
            )
        if not reason and attempt.version is None:
            reason = review.misplaced_answer(task.name, self.code)
        return replace(attempt, reason=reason)

    def _pass_is_lost(self, task: Task, attempt: Attempt) -> bool:
        return not attempt.passes_visible and self.code.shows_a_pass(task.name)

    def _run(
        self, task: Task, version: Version, stand_ins: dict[str, list[str]] | None = None
    ) -> Attempt:
        """Test a version. Its run on the visible tests is reused, and alone may be quoted."""
        first = None if stand_ins else self.quotable.get((task.name, version))
        try:
            if isinstance(first, Stopped):
                raise first
            if first is None:
                outcomes, failed = self._ask(version, task.visible + task.hidden, stand_ins or {})
            else:
                outcomes, failed = first
                if task.hidden and (outcomes or not task.visible):
                    hidden, _ = self._ask(version, task.hidden, {})
                    outcomes = outcomes + hidden if hidden else []
            mark, passes_visible = _score(task, outcomes, may_quote=bool(first))
        except Stopped as stop:
            reason = f"`{task.name}`: {stop}"
            return Attempt(Mark(0, str(stop), stop.kind), version, reason, stop.retry, stopped=True)
        if not outcomes and not failed:  # The name stands for something other than a function.
            return BLANK
        errors = _errors_in(outcomes)
        quotable = [*failed, *_errors_in(outcomes[: len(task.visible)])] if first else []
        attempt = Attempt(mark, version, passes_visible=passes_visible)
        if _is_right(attempt):
            return attempt
        cause = review.blame_on_machine(task.name, failed + errors, quotable)
        if cause:
            mark = Mark(mark.points, cause, "It needs something that the grader lacks.")
            return replace(attempt, mark=mark, reason=cause, retry=True)
        if mark == BLANK.mark and not failed:
            return BLANK
        reason = review.failed_dependency(task.name, failed, errors, quotable)
        return replace(attempt, reason=reason)

    def _ask(self, version: Version, cases: list[Case], stand_ins: dict[str, list[str]]) -> Reply:
        program = [statement.code for statement in version.program]
        return self.sandbox.run(version.expression, program, stand_ins, cases)


def _errors_in(outcomes: list[Outcome]) -> list[str]:
    return [f"{outcome.error}: {outcome.message}" for outcome in outcomes if outcome.error]


def _is_right(attempt: Attempt) -> bool:
    return attempt.mark.mistake is None


def _score(task: Task, outcomes: list[Outcome], may_quote: bool) -> tuple[Mark, bool]:
    """Return the mark, and whether the visible tests pass."""
    if not outcomes:
        return Mark(0, "The function could not be defined.", "The function is missing."), False
    cases = task.visible + task.hidden
    try:
        finding = judge(task.name, cases, outcomes)
        passed = [not find_fault(*pair) for pair in zip(outcomes, cases, strict=True)]
    except Exception as error:  # An outcome can hold anything, and the error could quote it.
        raise Stopped(UNREADABLE) from error
    if finding.status == RIGHT:
        return Mark(task.visible_points + task.hidden_points, "Right."), True
    if finding.status == UNTRIED:
        return BLANK.mark, False
    if task.planted:
        said = f"It is still wrong. The planted bug: {task.planted}"
        return Mark(0, said, "The bug was not fixed."), False
    visible_ok, hidden = all(passed[: len(task.visible)]), passed[len(task.visible) :]
    lines = [f"{sum(hidden)} of {len(hidden)} hidden tests pass."] if hidden else []
    if task.visible:
        failure = (
            f"A visible test fails. {finding.detail}" if may_quote else "A visible test fails."
        )
        lines.insert(0, "The visible tests pass." if visible_ok else failure)
    if finding.mistake:
        lines.append(f"The mistake: {finding.mistake}")
    share = sum(hidden) / max(len(hidden), 1)
    points = task.hidden_points * share
    if visible_ok:
        points += task.visible_points
    return Mark(points, "\n".join(lines), finding.mistake or "Another wrong answer."), visible_ok
