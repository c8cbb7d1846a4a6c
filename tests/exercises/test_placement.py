"""`check` names a tensor that is made without `device=`."""

import pytest
import torch

from pgtutor.classroom import check, examine
from pgtutor.mechanisms import PLAIN
from pgtutor_exercises.checking import RIGHT, WrongAnswer


def answer(name, function):
    function.__name__ = f"my_{name}"
    return function


def test_a_result_that_stays_on_the_cpu_is_named():
    def my_draw_dropped(targets, rate):
        return torch.rand(len(targets)) < rate

    with pytest.raises(WrongAnswer, match=r"(?s)`device=`.*torch.rand\(len\(targets\)\)"):
        check(my_draw_dropped)


@pytest.mark.parametrize(
    "function",
    [
        lambda coverage, attention: torch.zeros(coverage.shape) + coverage + attention,
        lambda coverage, attention: torch.ones(1, device="cpu").exp().log() * coverage + attention,
        lambda coverage, attention: coverage.cpu() + attention,
    ],
)
def test_a_cpu_tensor_that_meets_an_argument_is_named(function):
    assert "`device=`" in examine(answer("next_coverage", function)).detail


@pytest.mark.parametrize(
    "function",
    [
        lambda c, a: torch.zeros(c.shape, device=c.device) + c + a,
        lambda c, a: torch.zeros(c.shape).to(c.device) + c + a,
        lambda c, a: torch.zeros(c.shape).type_as(c) + c + a,
        lambda c, a: c.new_zeros(c.shape) + torch.zeros_like(c) + c + a,
        lambda c, a: torch.tensor(1.0) * c + a,
        lambda c, a: c[torch.arange(len(c))] + a,
    ],
)
def test_what_works_on_a_gpu_passes(function):
    assert examine(answer("next_coverage", function)).status == RIGHT


def test_an_answer_that_reads_values_is_followed_too():
    def my_copy_distribution(attention, source, ext):
        assert source.max().item() < ext
        return torch.zeros(ext) + PLAIN.copy_distribution(attention, source, ext)

    assert "`device=`" in examine(my_copy_distribution).detail
