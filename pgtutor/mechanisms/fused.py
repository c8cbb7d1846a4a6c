"""Attention, heads and coverage in one pass that never holds a [batch, tgt, src, hidden] tensor.

It computes what the plain mechanisms do, several times as fast. Lesson 10 explains how.
"""

from torch import Tensor

from pgtutor import UserError


def fused_attention(
    keys: Tensor,  # [batch, src, hidden]  W_h h_i + b
    queries: Tensor,  # [batch, tgt, hidden]  W_s s_t
    v: Tensor,  # [hidden]
    w_c: Tensor | None,  # [hidden]  None in a model without coverage
    source_mask: Tensor,  # [batch, src]  False where attention may not go
    target_mask: Tensor,  # [batch, tgt]  False on padding, where the results mean nothing
    heads: int = 1,
) -> tuple[Tensor, Tensor | None]:  # [batch, heads, tgt, src] and [batch, tgt, src]
    """Equations 1, 2, 10 and 11 at every step: the attention, and the coverage before the step.

    It works in float32, and has first derivatives only.
    """
    _check_shapes(keys, queries, v, w_c, source_mask, target_mask, heads)
    keys, queries, v = keys.float(), queries.float(), v.float()
    w_c = None if w_c is None else w_c.float()
    if keys.is_cpu and is_padded_at_end(source_mask) and is_padded_at_end(target_mask):
        from pgtutor.fast.attention import attend_in_turn  # Importing Numba takes a second.

        return attend_in_turn(keys, queries, v, w_c, heads, source_mask, target_mask)

    from pgtutor.fast import cuda

    return cuda.attend_in_turn(keys, queries, v, w_c, heads, source_mask)


def is_padded_at_end(mask: Tensor) -> bool:
    """Whether every row starts with True and has no gap. The CPU's kernels read only its length."""
    gaps = mask[:, 1:] & ~mask[:, :-1]
    return bool(mask[:, 0].all()) and not gaps.any()


def _check_shapes(
    keys: Tensor,
    queries: Tensor,
    v: Tensor,
    w_c: Tensor | None,
    source_mask: Tensor,
    target_mask: Tensor,
    heads: int,
) -> None:
    """A compiled loop checks no bounds, so it would read past the end of a tensor that is short."""
    (batch, src), tgt, hidden = source_mask.shape, target_mask.size(-1), v.numel()
    expected = {
        "keys": (keys, [batch, src, hidden]),
        "queries": (queries, [batch, tgt, hidden]),
        "v": (v, [hidden]),
        "w_c": (w_c, [hidden]),
        "target_mask": (target_mask, [batch, tgt]),
    }
    for name, (tensor, shape) in expected.items():
        if tensor is not None and list(tensor.shape) != shape:
            raise UserError(f"fused_attention needs {name} as {shape}, not {list(tensor.shape)}.")
    if heads < 1 or hidden % heads:
        raise UserError(f"{heads} heads must divide the attention's width, {hidden}.")
