"""`summarize` gives a true summary of what people really paste."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import INPUTS
from hypothesis import given
from hypothesis import strategies as st

import pgtutor
from pgtutor import UserError, resources
from pgtutor.extensions.key_sentences.answers import answers_of
from pgtutor.extensions.key_sentences.candidates import story_sentences
from pgtutor.text import article_tokens, tokenize
from pgtutor.text.layout import paragraphs
from pgtutor.text.pages import story_of
from pgtutor.text.written import written_sentences
from pgtutor_cli import main

PASTED, ARTICLES = INPUTS / "pasted", Path(__file__).parents[1] / "articles"


def read(name):
    return (PASTED / name).read_text(encoding="utf-8")


def sentences(text):
    return [sentence.text for sentence in written_sentences(text)]


SPACED = read("nospace.txt").strip().replace(".", ". ").strip()


@pytest.fixture(scope="module")
def model():
    return pgtutor.load()


def test_a_long_read_is_read_whole_and_its_summary_says_how_it_ends(model):
    summary = model.summarize(read("long_read.txt"))
    assert "The mine had nothing to do with it." in summary.text
    assert "caused by a single inherited gene" in summary.text
    assert summary.unread == 0 and summary.source == article_tokens(read("long_read.txt"))


def test_a_long_read_that_asks_a_few_questions_is_no_interview(model):
    text = read("long_read.txt").replace("Nora Quill keeps", "Who could know?\n\nNora Quill keeps")
    summary = model.summarize(f"What poisoned Carrick Head?\n\n{text}").text
    assert "nothing to do with it" in summary and "What poisoned" not in summary


@pytest.mark.parametrize("name", ["ferry-rescue", "cup-upset", "freezer-takeover"])
def test_plain_news_gets_no_ending(model, name):
    assert len(model.summarize(resources.sample_article(name)).tokens) <= 120


def test_a_limit_that_the_user_gives_holds_for_the_ending_too(model):
    summary = model.summarize(read("long_read.txt"), max_length=120)
    assert len(summary.tokens) <= 120 and "nothing to do with it" in summary.text


def test_long_reads_have_their_outcome(model):
    events = json.loads((ARTICLES / "long" / "main-events.json").read_bytes())
    texts = [(ARTICLES / "long" / name).read_text("utf-8") for name in events]
    summaries = dict(zip(events, model.summarize_many(texts), strict=True))
    missed = [name for name in events if not any(e in summaries[name] for e in events[name])]
    assert len(events) == 24 and len(missed) <= 1


@pytest.mark.parametrize(
    "ending",
    [
        "UPDATE 4 p.m.: The main was not damaged.",
        "Correction: The number of homes is 400, not 4,000.",
        "It turned out that the meter was at fault.",
    ],
)
def test_a_late_correction_is_kept(model, ending):
    assert model.summarize(f"{SPACED}\n\n{ending}").text.endswith(ending)


@pytest.mark.parametrize("lengths", [{}, {"min_length": 100}, {"min_length": 150}], ids=str)
def test_no_question_or_allegation_of_the_interview_stands_without_its_answer(model, lengths):
    summary = model.summarize(read("interview.txt"), **lengths).text
    assert "Q:" in summary
    assert ("killed the puffins" in summary) == ("found no evidence" in summary)
    assert ("counts were faked" in summary) == ("That is untrue" in summary)


@pytest.mark.parametrize(
    ("name", "charge", "answer"),
    [
        ("interview-1", "Two babies died", "Neither of those things is true"),
        ("interview-2", "spent $200,000", "She is mistaken"),
        ("interview-3", "kept drivers' tips", "That's false"),
        ("interview-3", "out of money by summer", "Not on our numbers"),
        ("interview-4", "You took a bribe", "never taken a bribe"),
        ("interview-4", "Property taxes will go up", "They will not"),
        ("interview-5", "got on the support boat", "it didn't happen"),
        ("interview-6", "dumped bleach", "We discharged nothing"),
        ("interview-7", "contain microchips", "plain plastic"),
        ("interview-7", "push up council tax", "False."),
    ],
)
def test_a_charge_brings_its_answer_in_any_layout(name, charge, answer):
    story = story_sentences((ARTICLES / "interviews" / f"{name}.txt").read_text("utf-8"), 400)
    needed = answers_of(story)
    group = {next(index for index, each in enumerate(story) if charge in each.text)}
    for _ in story:
        group = group.union(*(needed[index] for index in group))
    assert any(answer in story[index].text for index in group)


@pytest.mark.parametrize(
    "text",
    [
        "Early reports put the loss at £4m. The final figure was £1m.",
        "A neighbour claimed that it hid a camera. But an inspector found a marble.",
        "Police feared that he had drowned. However, he had gone home.",
        "The mayor took the money. That is not true, an audit shows.",
        "Tap water is safe again. The notice remains in force for 3,400 homes.",
    ],
)
def test_a_sentence_brings_the_next_if_that_takes_it_back(text):
    assert answers_of(written_sentences(text))[0] == {1}


def test_a_curt_denial_answers_the_whole_paragraph_before_it():
    text = "He knows the list. He took a villa. He wiped his phone.\n\nAll that, he says, is false."
    assert answers_of(written_sentences(text))[:3] == [{3}] * 3


@pytest.mark.parametrize(
    "frame", ["That was the story.", "So began the prosecution's case.", "That was how he told it."]
)
def test_a_belief_that_is_told_as_fact_brings_whose_belief_it_is(frame):
    text = f"Everyone in town knew why.\n\nShe was drunk. She slept.\n\n{frame}"
    assert answers_of(written_sentences(text))[1:3] == [{0, 3}] * 2


def test_a_speaker_is_known_by_surname_and_initials():
    text = "ANN LEE: Why?\nBO EK: Money.\nLEE: You lied.\nEK: Never.\nAL: You quit.\nBE: Not yet."
    assert answers_of(written_sentences(text)) == [{1}, {0}, {3}, {2}, {5}, {4}]


def test_an_allegation_brings_a_denial_from_far_below(model):
    charge = "The head of Northmere Water was accused on Monday of taking £90,000 in bribes."
    denial = "Her lawyer said that she denies it."
    summary = model.summarize(f"{charge} {SPACED} {denial}").text
    assert summary.startswith(charge) and summary.endswith(denial)


@pytest.mark.parametrize("name", [None, "pointer-generator"])
def test_only_the_story_of_a_pasted_page_is_used(name):
    summary = pgtutor.load(name).summarize(read("pasted_page.txt"))
    assert summary.article.startswith("Marlow's last public swimming pool will close")
    assert summary.article.endswith("seek a judicial review.") and "jailed" not in summary.article
    assert "swimming pool" in summary.text and "Courier" not in summary.text


@pytest.mark.parametrize(
    ("number", "kept", "dropped"),
    [
        (1, "will cost £2.3m", ["teenager has died", "never reopen", "214 partners", "new lift"]),
        (2, "23% to $14.10", ["6,000 jobs", "defrauding", "free articles"]),
        (3, "31 fountains", ["spring drive", "chip in", "beagle"]),
        (4, "leaving the show", ["bedtime trick", "modal", "Soap legend", "pay for your tips"]),
        (5, "380,000", ["best power bank", "recalled next", "commission"]),
        (6, "118th-minute", ["banned for four", "paid off", "free bets", "Image caption"]),
        (7, "tire warehouse", ["plane crashed", "12 years", "seniors", "Download the"]),
        (8, "cheap ulcer drug", ["Coffee drinkers", "outstanding researcher"]),
        (9, "nine-day strike", ["gold ornaments", "Bus operators"]),
        (10, "30 per cent", ["DripMaster", "to the mines", "merino ram"]),
    ],
)
def test_the_furniture_of_other_pages(number, kept, dropped):
    page = (ARTICLES / "pages" / f"page-{number}.txt").read_text("utf-8")
    story = story_of(page)
    assert kept in story and all(words in page for words in dropped)
    assert [words for words in dropped if words in story] == []


@pytest.mark.parametrize("name", resources.sample_names())
def test_an_article_is_no_page(name):
    assert story_of(resources.sample_article(name)) == resources.sample_article(name)


def test_html_is_named_and_its_entities_in_plain_text_are_read(model, capsys):
    assert main(["summarize", str(PASTED / "page.html")]) == 2
    assert "page.html is HTML" in capsys.readouterr().err
    with pytest.raises(UserError, match="Article 2 is HTML"):
        model.summarize_many([SPACED, f"<p>{SPACED}</p>"])
    assert sentences("The town&#x27;s AT&T shop &amp; R&D lab shut.") == [
        "The town's AT&T shop & R&D lab shut."
    ]


@pytest.mark.parametrize("name", ["nospace.txt", "hub_stops.txt"])
def test_odd_spacing_gives_what_the_clean_text_gives(model, name):
    assert article_tokens(read(name)) == article_tokens(SPACED)
    assert model.summarize(read(name)).text == model.summarize(SPACED).text


@pytest.mark.parametrize(
    ("pasted", "clean"),
    [
        ('He said "Go."She went."Why?" he asked.', 'He said "Go." She went. "Why?" he asked.'),
        ('He called it "unreal".Pay will rise.', 'He called it "unreal". Pay will rise.'),
        ("See cnn.com or www.Bank.Help now.It is Ph.D. work.", None),
        ("It rose in 2001.A fall came.[2]Then it ended.", None),
        ("By . Ann Lee . and Bo Ek . Follow @@ann . It sank.", "It sank."),
        ("by . ann lee . published : . 11:01 est , 12 july 2013 . it sank .", "it sank ."),
        ("Last updated at 3:31 PM on 19th July 2011 . It sank.", "It sank."),
        ("By Friday it had sunk . Two died .", "By Friday it had sunk . Two died ."),
        (
            "He was . told to ring . Acme on Monday. It had . shut. Sad: Bo Ek . Ek is . gone.",
            "He was told to ring Acme on Monday. It had shut. Sad: Bo Ek . Ek is gone.",
        ),
        ("Ship lost . By . Ann Lee . It sank,then rose.", "Ship lost . It sank, then rose."),
        ("Bridge to shut for repairsA bridge shuts.", "Bridge to shut for repairs A bridge shuts."),
        ("the ferry sank . two died .", "the ferry sank . two died ."),
        ("It sank after the\n\nPort News   Page 2 of 3\n\nstorm.", "It sank after the storm."),
    ],
)
def test_repairs(pasted, clean):
    if clean is None:
        clean = pasted.replace(".It", ". It").replace(".A", ". A").replace("]T", "] T")
    assert " ".join(" ".join(paragraphs(pasted)).split()) == clean


@pytest.mark.parametrize("name", ["citations.txt", "capitals.txt"])
def test_a_copied_sentence_keeps_its_letters_and_marks(model, name):
    lines = model.summarize(read(name)).text.splitlines()
    assert len(lines) > 1 and all(f" {line} " in f" {read(name).strip()} " for line in lines)
    assert all(line.endswith("]" if "citations" in name else ".") for line in lines)


def test_curly_quotes_dashes_and_ligatures_are_copied_too(model):
    first = "A burst main – the town’s “ﬁrst” in years – closed Harlow Quay on Tuesday."
    assert model.summarize(f"{first} {SPACED}").text.startswith(first)


def test_a_sentence_does_not_end_before_a_lower_case_word():
    expected = ['"Is it safe?" he asked.', "Yahoo! said that it was.", "It ended.¹", "So it is."]
    assert sentences(" ".join(expected).replace("¹", "1")) == expected


@given(st.text("ab AB1.-•\n\u00ad,)\"'[]?!", max_size=60))
def test_the_written_sentences_hold_every_token_and_letter(text):
    found = written_sentences(text)
    assert [word.lower() for each in found for word in each.words] == article_tokens(text)
    for sentence in found:
        letters = [c for c in "".join(sentence.words).lower() if c.isalnum()]
        assert letters == [c for c in "".join(tokenize(sentence.text)) if c.isalnum()]


def test_lines_that_end_in_a_hyphen_do_not_each_search_the_text():
    class Counted(str):
        searches = 0

        def __contains__(self, part):
            Counted.searches += 1
            return super().__contains__(part)

    from pgtutor.text.layout import rejoin_words

    text = Counted("an engi-\nneer and a well-\nknown " * 1000)
    assert rejoin_words(str(text), text) == "an engineer and a well-known " * 1000
    assert Counted.searches == 0


def test_each_file_of_a_folder_is_summarised_or_named(tmp_path, capsys, warnings):
    folder = shutil.copytree(PASTED / "folder", tmp_path / "folder")
    shutil.copy(PASTED / "page.html", folder)
    (folder / "empty.txt").touch()
    (folder / "inner").mkdir()
    (folder / "inner" / "rows.jsonl").write_text(json.dumps({"article": SPACED}))
    assert main(["summarize", str(folder), "--model", "coverage", "--json"]) == 0
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    unread = {Path(record["id"]).name: record["unread"] > 0 for record in records}
    assert unread == {"rows.jsonl:1": False, "one.txt": True, "three.md": False, "two.txt": False}
    assert "page.html is HTML" in warnings() and "empty.txt is empty" in warnings()

    assert main(["summarize", str(folder), "--model", "coverage"]) == 0
    assert "one.txt: The model did not read its last" in warnings()


def test_html_output_replaces_no_file_of_the_users(tmp_path):
    notes, story = tmp_path / "notes.txt", str(PASTED / "two_sentences.txt")
    notes.write_text("mine")
    assert main(["summarize", story, "--html", str(notes)]) == 2 and notes.read_text() == "mine"
    for _ in range(2):
        assert main(["summarize", story, "--html", str(tmp_path / "page.html")]) == 0
