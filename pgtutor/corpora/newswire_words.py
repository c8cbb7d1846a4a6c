"""What `newswire` reports are made of. All of it is invented.

In a template, {name} is filled in and (this|that) is a choice.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Beat:
    """A kind of story. Each event is (how an article puts it, how a summary does)."""

    lead: str
    headline: str
    roles: tuple[str, ...]
    events: tuple[tuple[str, str], ...]


BEATS = (
    Beat(
        "A (storm|flood|gale) (swept through|battered) {place} on {day}, damaging {figure} homes.",
        "Bad weather hits {figure} homes in {place}.",
        ("farmer", "nurse", "teacher", "postman", "baker", "plumber"),
        (
            ("was pulled from the (river|water)", "was rescued"),
            ("was taken to hospital", "was hurt"),
            ("opened a shelter", "opened a shelter"),
            ("lost a roof", "lost a roof"),
            ("has not been seen since", "is missing"),
        ),
    ),
    Beat(
        "A (court|jury) in {place} ruled on {day} on the theft of {figure} (coins|stamps|bottles).",
        "Theft of {figure} items goes to trial in {place}.",
        ("clerk", "driver", "dealer", "guard", "banker", "porter"),
        (
            ("was (sent|sentenced) to prison", "was jailed"),
            ("was found not guilty", "was cleared"),
            ("was (ordered|told) to pay", "was fined"),
            ("gave evidence", "gave evidence"),
            ("admitted theft", "admitted theft"),
        ),
    ),
    Beat(
        "A crowd of {figure} (watched|saw) {place} (lift|take) the (cup|title) on {day}.",
        "{place} win before {figure} fans.",
        ("striker", "winger", "captain", "defender", "keeper", "substitute"),
        (
            ("played a (last|final) match", "retired"),
            ("was shown a red card", "was sent off"),
            ("(limped|hobbled) off the pitch", "was hurt"),
            ("scored twice", "scored twice"),
            ("missed a penalty", "missed a penalty"),
        ),
    ),
    Beat(
        "The (factory|shipyard|mill) at {place} said on {day} that {figure} jobs would go.",
        "{place} loses {figure} jobs.",
        ("manager", "welder", "director", "engineer", "foreman", "accountant"),
        (
            ("(handed in|gave) notice", "quit"),
            ("(called|voted) for a walkout", "wants a strike"),
            ("was (shown the door|let go)", "was sacked"),
            ("made an offer", "made an offer"),
            ("hired a lawyer", "hired a lawyer"),
        ),
    ),
    Beat(
        "Voters in {place} went to the polls on {day}, casting {figure} (ballots|votes).",
        "{figure} people vote in {place}.",
        ("mayor", "lawyer", "grocer", "dentist", "student", "vicar"),
        (
            ("(took|gained) a seat", "was elected"),
            ("accepted defeat", "accepted defeat"),
            ("demanded a recount", "demanded a recount"),
            ("pulled out of the (race|contest)", "withdrew"),
            ("was (led away|held) by police", "was arrested"),
        ),
    ),
    Beat(
        "A (dig|survey) near {place} revealed {figure} (ancient|buried) objects on {day}.",
        "Team finds {figure} relics near {place}.",
        ("historian", "volunteer", "curator", "diver", "geologist", "surveyor"),
        (
            ("found a sword", "found a sword"),
            ("(questioned|queried) the dates", "has doubts"),
            ("(paid for|financed) the work", "gave money"),
            ("drew a map", "drew a map"),
            ("(fell|slipped) into a trench", "was hurt"),
        ),
    ),
)

PERSON = (
    "{role} {who}, {age}, {event} {where}.",
    "Local {role} {who} {event} {where}.",
    "(Meanwhile|Later|Earlier), {role} {who} {event} {where}.",
    "(Officials|Witnesses|Friends) said {role} {who} {event} {where}.",
)
# Common words that a summary repeats exactly: a model may either copy or generate them.
WHERE = (
    "(after|before) (a|the) (long|short) (meeting|visit) (in|at) (a|the) (hall|hotel)",
    "(during|on) (a|the) (tense|noisy) (morning|evening) (near|outside) (a|the) (inn|school)",
    "(just|shortly) (past|around) (noon|midnight) (by|behind) (a|the) (old|new) (market|station)",
    "(while|when) (walking|driving) (to|from) (a|the) (small|large) (farm|harbour)",
    "(despite|amid) (some|many) (angry|urgent) (calls|letters) (from|to) (a|the) (council|union)",
)
ASIDES = (
    "The town lies (north|south|east) of {place}.",
    "(Officials|Police) in {place} declined to comment.",
    "{who} (reported|contributed) from {place}.",
    "More (news|details) may follow on {day}.",
    "Nothing like it has happened for (years|decades).",
)
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
ONSETS, VOWELS = "bdfghklmnprstvz", "aeiou"
SURNAME_ENDINGS = ("n", "rd", "sk", "ll", "tt", "nz", "x", "ff")
PLACE_ENDINGS = ("by", "ford", "wick", "holm", "stad", "port", "mere", "ton")
