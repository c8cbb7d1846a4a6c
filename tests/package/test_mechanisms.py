"""Each mechanism against a slow loop written from its equation, and at its numerical edges."""

import math
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from pgtutor.mechanisms import attention, copying, coverage, heads, pointer_dropout, pointing_losses
from pgtutor.text import UNK

BATCH, TGT, SRC, HIDDEN, VOCAB, EXT = 2, 3, 7, 8, 5, 9


def looped(entry, *sizes):
    values = [float(entry(*index)) for index in product(*map(range, sizes))]
    return torch.tensor(values).view(sizes)


def some_attention():
    return torch.randn(BATCH, TGT, SRC).softmax(dim=-1)


def test_scores_with_and_without_coverage():
    k, q, c = torch.randn(BATCH, SRC, HIDDEN), torch.randn(BATCH, TGT, HIDDEN), some_attention()
    v, w_c = torch.randn(2, HIDDEN)

    def expected(w):
        def score(b, t, i):
            return sum(
                v[h] * math.tanh(k[b, i, h] + q[b, t, h] + w[h] * c[b, t, i]) for h in range(HIDDEN)
            )

        return looped(score, BATCH, TGT, SRC)

    assert_close(attention.attention_scores(k, q, v), expected([0] * HIDDEN))
    assert_close(coverage.coverage_scores(k, q, v, c, w_c), expected(w_c))


def test_weights_ignore_padding_even_when_it_scores_200_higher():
    lengths = [SRC, 4]
    scores, mask = torch.randn(BATCH, TGT, SRC), torch.arange(SRC) < torch.tensor(lengths)[:, None]
    scores[1, :, 4:] += 200

    def weight(b, t, i):
        return mask[b, i] and math.exp(scores[b, t, i]) / sum(
            map(math.exp, scores[b, t, : lengths[b]])
        )

    weights = attention.attention_weights(scores, mask)
    assert_close(weights, looped(weight, BATCH, TGT, SRC))
    assert (weights[1, :, 4:] == 0).all()


def test_context():
    a, states = some_attention(), torch.randn(BATCH, SRC, HIDDEN)
    expected = looped(lambda b, t, h: sum(a[b, t] * states[b, :, h]), BATCH, TGT, HIDDEN)
    assert_close(attention.context_vectors(a, states), expected)


def test_switch():
    h, s, x = (torch.randn(BATCH, TGT, width) for width in (8, 4, 5))
    w, bias = torch.randn(17), torch.tensor(0.3)
    expected = looped(
        lambda b, t: w[:8] @ h[b, t] + w[8:12] @ s[b, t] + w[12:] @ x[b, t] + 0.3, BATCH, TGT
    )
    assert_close(copying.switch_logits(h, s, x, w, bias), expected)


def test_mixture_and_its_log_space_shortcut():
    a, p_vocab = some_attention(), torch.randn(BATCH, TGT, VOCAB).softmax(dim=-1)
    switch = torch.randn(BATCH, TGT)
    source = torch.tensor([[4, 5, 4, 6, 5, 1, 4], [7, 7, 2, 8, 3, 3, 3]])
    p_gen = switch.sigmoid()

    def p(b, t, word):
        copied = sum(a[b, t, i] for i in range(SRC) if source[b, i] == word)
        return (
            p_gen[b, t] * (p_vocab[b, t, word] if word < VOCAB else 0) + (1 - p_gen[b, t]) * copied
        )

    p_copy = copying.copy_distribution(a, source, EXT)
    assert_close(copying.final_distribution(p_vocab, p_copy, p_gen), looped(p, BATCH, TGT, EXT))

    targets = torch.tensor([[4, 5, 2], [7, 3, 4]])  # both ways, copy only, vocabulary only
    log_p_vocab = p_vocab.log().gather(2, targets.clamp(max=VOCAB - 1)[..., None])[..., 0]
    log_p_vocab[targets >= VOCAB] = copying.LOG_ZERO
    found = copying.target_log_likelihood(
        log_p_vocab, copying.target_copy_probability(a, source, targets), switch
    )
    assert_close(found, looped(lambda b, t: math.log(p(b, t, targets[b, t])), BATCH, TGT))


@given(
    st.lists(st.integers(0, EXT - 1), min_size=1, max_size=30),
    st.floats(0, 1),
    st.floats(0, 100),
    st.integers(0, 999),
)
def test_mixture_sums_to_one(source, p_gen, sharpness, seed):
    torch.manual_seed(seed)
    a, p_vocab = (
        (sharpness * torch.randn(1, TGT, n)).softmax(dim=-1) for n in (len(source), VOCAB)
    )
    p_copy = copying.copy_distribution(a, torch.tensor([source]), EXT)
    p = copying.final_distribution(p_vocab, p_copy, torch.full((1, TGT), p_gen))
    assert (p >= 0).all()
    assert_close(p.sum(dim=-1), torch.ones(1, TGT))


def coverage_costs(a):
    met, costs = torch.zeros_like(a[:, :1]), []
    for step in a.split(1, dim=1):
        costs.append(coverage.coverage_loss(step, met))
        met = coverage.next_coverage(met, step)
    return torch.cat(costs, dim=1)


def test_coverage_loss():
    a = some_attention()
    expected = looped(
        lambda b, t: sum(min(a[b, t, i], a[b, :t, i].sum()) for i in range(SRC)), BATCH, TGT
    )
    assert_close(coverage_costs(a), expected)


@pytest.mark.parametrize("src", [2, 50])
def test_only_going_back_costs_whatever_the_padding(src):
    assert coverage_costs(torch.eye(src)[None, [0, 1, 0]]).tolist() == [[0, 0, 1]]


def test_heads_get_slices_and_merge_back():
    vectors = torch.randn(BATCH, SRC, 12)
    split = heads.split_heads(vectors, 4)
    assert_close(split, looped(lambda b, k, i, h: vectors[b, i, 3 * k + h], BATCH, 4, SRC, 3))
    assert torch.equal(heads.merge_heads(split), vectors)
    assert torch.equal(heads.pointer_head(split), vectors[..., :3])


def test_pointer_dropout_is_drawn_per_summary():
    dropped = pointer_dropout.draw_dropped(torch.zeros(5000, TGT), 0.2)
    assert dropped.shape == (5000,)
    assert dropped.float().mean() == pytest.approx(0.2, abs=0.02)


def test_a_dropped_summary_only_generates():
    dropped, targets = torch.tensor([True, False]), torch.tensor([[4, 5, 8], [4, 5, 8]])
    p_gen = pointer_dropout.drop_pointer(torch.zeros(BATCH, TGT), dropped).sigmoid()
    assert p_gen.tolist() == [[1, 1, 1], [0.5, 0.5, 0.5]]
    assert pointer_dropout.reachable_targets(targets, dropped, VOCAB).tolist() == [
        [4, UNK, UNK],
        [4, 5, 8],
    ]


def test_pointing_losses():
    a, p_gen, priors = some_attention(), torch.rand(BATCH, TGT), torch.rand(BATCH, SRC)

    def prior_loss(b, t):
        return (1 - p_gen[b, t]) * -sum(priors[b, i] * math.log(1 - a[b, t, i]) for i in range(SRC))

    assert_close(pointing_losses.naive_pointing_loss(p_gen) + p_gen, torch.ones(BATCH, TGT))
    assert_close(pointing_losses.word_prior_loss(p_gen, a, priors), looped(prior_loss, BATCH, TGT))


def test_word_prior_loss_is_finite_at_full_attention_and_leaves_attention_alone():
    a, p_gen = torch.eye(3)[None].requires_grad_(), torch.full((1, 3), 0.5, requires_grad=True)
    loss = pointing_losses.word_prior_loss(p_gen, a, torch.full((1, 3), 0.05)).sum()
    loss.backward()
    assert loss.isfinite() and p_gen.grad.isfinite().all() and (p_gen.grad < 0).all()
    assert a.grad is None
