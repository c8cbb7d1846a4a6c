"""Exercises of lesson 07: pointer dropout."""

import torch
from torch import Tensor

from pgtutor.classroom.exercise import Draw, Exercise, Function
from pgtutor.mechanisms.pointer_dropout import draw_dropped, drop_pointer, reachable_targets
from pgtutor.text import UNK


def _check_dropout_rate(function: Function) -> str | None:
    rate, targets = 0.2, torch.full((4000, 6), 5)
    first, second = function(targets, rate), function(targets, rate)
    share = float(first.float().mean())
    if share in (0, 1):
        return "the whole batch shares one draw. Each summary needs its own."
    if abs(share - (1 - rate)) < 0.03:
        return "True means kept here. It must mean dropped, with probability `rate`."
    if abs(share - (1 - (1 - rate) ** targets.size(1))) < 0.03:
        return "dropout drawn per token, and any one of them drops the summary. Draw once."
    if abs(share - rate) > 0.03:
        return f"at a rate of {rate}, a share of {share:.2f} was dropped. Use torch.rand."
    if first.equal(second):
        return "every call drops the same rows. Draw afresh each time."
    for rate in (0.0, 0.7, 1.0):
        share = float(function(torch.full((4000, 3), 5), rate).float().mean())
        if abs(share - rate) > 0.15 * rate * (1 - rate):
            return f"at a rate of {rate}, a share of {share:.2f} was dropped. Use `rate`."
    if len({int(function(torch.full((10, 3), 5), 0.3).sum()) for _ in range(30)}) == 1:
        return "every batch loses the same number of summaries. Draw for each one on its own."
    return None


def _targets(draw: Draw) -> tuple[Tensor, Tensor, int]:
    targets = draw.ids("batch tgt")
    targets[:, -1] = draw["vocab"]
    return targets, draw.flags("batch"), draw["vocab"]


EXERCISES = (
    Exercise(
        draw_dropped,
        lambda draw: (draw.ids("batch tgt"), draw.one_of(0.5, 0.2)),
        {
            "dropout drawn per token. One draw decides for the whole summary.": (
                lambda targets, rate: torch.rand(targets.shape) < rate
            ),
            "the whole batch shares one draw. Each summary needs its own.": (
                lambda targets, rate: torch.rand(()) < rate
            ),
        },
        statistics=_check_dropout_rate,
        loopless=True,
    ),
    Exercise(
        drop_pointer,
        lambda draw: (draw.normal("batch tgt"), draw.flags("batch")),
        {
            "the switch is a logit, and a logit of 1 is a p_gen of 0.73. It needs torch.inf.": (
                lambda switch, dropped: switch.masked_fill(dropped[:, None], 1)
            ),
            "a logit of 0 is a p_gen of 0.5. It needs torch.inf.": (
                lambda switch, dropped: switch.masked_fill(dropped[:, None], 0)
            ),
            "this drops the generator. p_gen = 1 is a logit of plus infinity.": (
                lambda switch, dropped: switch.masked_fill(dropped[:, None], -torch.inf)
            ),
            "the wrong rows changed: `dropped` is True where the pointer is off.": (
                lambda switch, dropped: drop_pointer(switch, ~dropped)
            ),
        },
        gradients=True,
    ),
    Exercise(
        reachable_targets,
        _targets,
        {
            "summaries that keep their pointer lost their names too.": (
                lambda targets, dropped, vocab: targets.masked_fill(targets >= vocab, UNK)
            ),
            "the id `vocab` itself is already outside the vocabulary. Use >=.": (
                lambda targets, dropped, vocab: reachable_targets(targets, dropped, vocab + 1)
            ),
            "every word of a dropped summary became UNK, those of the vocabulary too.": (
                lambda targets, dropped, vocab: targets.masked_fill(dropped[:, None], UNK)
            ),
        },
        loopless=True,
    ),
)
