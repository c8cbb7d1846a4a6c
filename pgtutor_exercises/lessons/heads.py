"""Exercises of lesson 06: multi-head attention."""

from torch import Tensor

from pgtutor.classroom.exercise import Exercise
from pgtutor.mechanisms.heads import merge_heads, pointer_head, split_heads


def mean_kl(p: Tensor, q: Tensor) -> Tensor:
    """KL(p || q) at each step, averaged over the steps."""
    return (p * (p.log() - q.log())).sum(dim=-1).mean()


EXERCISES = (
    Exercise(
        split_heads,
        lambda draw: (draw.normal("batch src hidden"), draw["heads"]),
        {
            "heads reshaped without a transpose. The shape is right, but each head got a stretch "
            "of the article instead of a slice of every vector.": (
                lambda x, heads: x.reshape(len(x), heads, x.size(1), -1)
            ),
            "the heads axis is still third. Transpose it with the positions.": (
                lambda x, heads: x.unflatten(-1, (heads, -1))
            ),
            "the numbers were dealt out in turn. Each head takes one unbroken slice.": (
                lambda x, heads: x.unflatten(-1, (-1, heads)).permute(0, 3, 1, 2)
            ),
        },
        gradients=True,
        loopless=True,
    ),
    Exercise(
        merge_heads,
        lambda draw: (split_heads(draw.normal("batch tgt hidden"), draw["heads"]).contiguous(),),
        {
            "heads reshaped without a transpose, so a step gets other steps' numbers.": (
                lambda contexts: contexts.reshape(len(contexts), contexts.size(2), -1)
            ),
            "the heads were averaged. They are laid end to end.": lambda c: c.mean(dim=1),
        },
        gradients=True,
    ),
    Exercise(
        pointer_head,
        lambda draw: (draw.distribution("batch heads tgt src"),),
        {
            "this is the mean of the heads. The first alone points.": lambda a: a.mean(dim=1),
            "this is the first article. Heads are axis 1.": lambda attention: attention[0],
        },
        gradients=True,
    ),
    Exercise(
        mean_kl,
        lambda draw: (draw.distribution("tgt src"), draw.distribution("tgt src")),
        {
            "this is KL(q || p). The weights of the sum are p's.": lambda p, q: mean_kl(q, p),
            "the mean runs over src too. Sum over src, then take the mean of the steps.": (
                lambda p, q: mean_kl(p, q) / p.size(-1)
            ),
            "this is the cross-entropy. Take away p's own entropy.": (
                lambda p, q: -(p * q.log()).sum(dim=-1).mean()
            ),
        },
    ),
)
