from itertools import product

import pytest
import torch
from helpers import VOCABULARY, example, ragged_batch, ragged_examples, small_model

from pgtutor.batches import Batch, Example, padded
from pgtutor.beam_search import beam_search
from pgtutor.config import DecodingConfig
from pgtutor.decoding.batched_search import _top, batched_beam_search
from pgtutor.extensions.penalties import Penalties
from pgtutor.mechanisms import PLAIN, TUNED
from pgtutor.text import END, PAD, START, UNK, ExtendedVocabulary, Vocabulary

both_paths = pytest.mark.parametrize("path", [PLAIN, TUNED], ids=["plain", "tuned"])


def one_by_one(model, source, config, penalty=None):
    return [beam_search(model, row[row != PAD][None], config, penalty) for row in source]


@pytest.fixture(params=[one_by_one, batched_beam_search], ids=["core", "batched"])
def best_summaries(request):
    return lambda *given: [finished[0] for finished in request.param(*given)]


def rules(**settings):
    defaults = {"min_length": 5, "max_length": 12, "block_trigrams": False, "unk": True}
    return DecodingConfig(**defaults | settings)


def log_probs(model, source, ids):
    return model(Batch.of([Example(source, list(ids))])).log_likelihood[0].tolist()


def slow_beam(model, source, rules):
    """The same search with lists, which scores every extension from scratch."""
    words = [w for w in range(max(model.vocab, max(source) + 1)) if w not in (PAD, START)]
    live, finished = [[]], []

    def score(ids):
        return sum(log_probs(model, source, ids)) / len(ids)

    for length in range(rules.max_length):
        longer = [
            [*ids, w] for ids in live for w in words if w != END or length >= rules.min_length
        ]
        totals = model(Batch.of([Example(source, ids) for ids in longer])).log_likelihood.sum(dim=1)
        live = []
        for index in totals.argsort(descending=True):
            if len(live) < rules.beam:
                (finished if longer[index][-1] == END else live).append(longer[index])
        if len(finished) >= rules.beam and score(live[0]) <= max(map(score, finished)):
            live = live if length + 1 == rules.max_length else []
            break
    return max(finished + live, key=score)


@both_paths
@pytest.mark.parametrize("settings", [{}, {"heads": 2}, {"pointer": False}])
def test_teacher_forcing_returns_the_beams_own_numbers(best_summaries, path, settings):
    model, examples = small_model(path, **settings), ragged_examples()
    model.w_c.data *= 20
    source = Batch.of(examples).source
    found, greedy = (
        best_summaries(model, source, rules()),
        best_summaries(model, source, rules(beam=1)),
    )
    assert any(a.ids[:4] != b.ids[:4] for a, b in zip(found, greedy, strict=True)), (
        "no ranks swapped"
    )
    for one, best in zip(examples, found, strict=True):
        output = model(Batch.of([Example(one.source, best.ids)]))
        assert best.log_probs == pytest.approx(output.log_likelihood[0].tolist(), abs=1e-4)
        assert best.p_gen == pytest.approx(output.p_gen[0].tolist(), abs=1e-4)


@pytest.mark.parametrize("end_bias", [0, 2, 4])
@pytest.mark.parametrize("beam", [1, 3])
def test_the_search_equals_a_slow_one(best_summaries, beam, end_bias):
    model, examples = small_model(), ragged_examples()
    model.output_bias.data[END] += end_bias
    model.switch.bias.data += 2
    limits = rules(beam=beam, min_length=2, max_length=7)
    found = best_summaries(model, Batch.of(examples).source, limits)
    assert [best.ids for best in found] == [
        slow_beam(model, one.source, limits) for one in examples
    ]


@pytest.mark.parametrize("end_bias", [-3, 0, 3, 6])
@pytest.mark.parametrize("spread", [0.4, 0.9])
def test_a_wide_beam_equals_exhaustive_search(best_summaries, spread, end_bias):
    model = small_model(vocabulary=Vocabulary({"a": 2, "b": 1}, 3), spread=spread)
    model.output_bias.data[END] += end_bias
    source, words = [4, 6, 5, 6], [UNK, 4, 5, 6]
    every = [[*ids, END] for n in (1, 2) for ids in product(words, repeat=n)]
    every += map(list, product(words, repeat=3))
    expected = max(every, key=lambda ids: sum(log_probs(model, source, ids)) / len(ids))
    (best,) = best_summaries(
        model, torch.tensor([source]), rules(beam=64, min_length=1, max_length=3)
    )
    assert best.ids == expected


@both_paths
@pytest.mark.parametrize(("end_bias", "length"), [(-1000, 12), (1000, 5)])
def test_a_model_that_never_or_always_stops_keeps_the_length_rules(
    best_summaries, path, end_bias, length
):
    model, batch = small_model(path), ragged_batch()
    model.output_bias.data[END] = end_bias
    model.switch.bias.data.fill_(200)
    for source, best in zip(
        batch.source, best_summaries(model, batch.source, rules()), strict=True
    ):
        assert 5 <= len(best.words) <= 12 and not {PAD, START, END} & set(best.words)
        assert len(best.words) == length
        assert max(best.words) <= max(source.max(), model.vocab - 1)


@both_paths
def test_each_article_gets_its_own_unknown_word_back(best_summaries, path):
    model, articles = small_model(path), [["ålesund"], ["zanzibar", "zanzibar"]]
    model.switch.bias.data.fill_(-30)
    found = best_summaries(model, padded([example(" ".join(a)).source for a in articles]), rules())
    for article, best in zip(articles, found, strict=True):
        assert set(ExtendedVocabulary(VOCABULARY, article).decode(best.words)) == set(article)


def test_a_model_fresh_from_training_decodes_without_dropout(best_summaries):
    model, source = small_model(dropout=0.5), ragged_batch().source
    assert best_summaries(model, source, rules()) == best_summaries(model.train(), source, rules())


def test_trigram_blocking(best_summaries):
    def repeats(block):
        found = best_summaries(
            small_model(), ragged_batch().source, rules(min_length=12, block_trigrams=block)
        )
        return sum(10 - len({tuple(best.words[i : i + 3]) for i in range(10)}) for best in found)

    assert repeats(False) > 0 and repeats(True) == 0


def test_unk_can_be_forbidden(best_summaries):
    model, source = small_model(pointer=False), ragged_batch().source
    model.output_bias.data[UNK] = 30
    assert all(UNK in best.ids for best in best_summaries(model, source, rules()))
    assert all(UNK not in best.ids for best in best_summaries(model, source, rules(unk=False)))


def test_rules_that_leave_no_word_still_give_a_summary(best_summaries):
    model = small_model(vocabulary=Vocabulary({"a": 1}, 1))
    (best,) = best_summaries(model, torch.tensor([[4]]), rules(block_trigrams=True, unk=False))
    assert best.words == [4, 4, 4]


@pytest.mark.parametrize("ext", [3, 320, 321, 1024, 5003])
def test_the_quick_top_k(ext):
    p = torch.rand(3, 2, ext)
    p[0, 0, -2:], p[1, 1, :3] = torch.tensor([2.0, 3]), torch.tensor([4.0, 2, 3])
    values, words = _top(p, 5)
    assert torch.equal(values, p.topk(min(5, ext)).values)
    assert torch.equal(p.gather(2, words), values)


@pytest.mark.parametrize("settings", [{}, {"heads": 2, "coverage": False}, {"pointer": False}])
@pytest.mark.parametrize("end_bias", [0, 3])
def test_both_searches_finish_the_same_hypotheses_under_every_rule(settings, end_bias):
    model, source = small_model(PLAIN, **settings), ragged_batch().source
    model.output_bias.data[END] += end_bias
    config = rules(block_trigrams=True, unk=False, splice_penalty=0.7, start_penalty=1.1)
    penalty = Penalties(config, Vocabulary({".": 1}, 1))
    core, batched, unpenalised = (
        [[hypothesis.ids for hypothesis in finished] for finished in found]
        for found in (
            one_by_one(model, source, config, penalty),
            batched_beam_search(model, source, config, penalty),
            one_by_one(model, source, config),
        )
    )
    assert core == batched != unpenalised
