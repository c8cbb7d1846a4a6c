"""Several heads: cut attention into slices that look at different words, one of which copies."""

from torch import Tensor


def split_heads(
    vectors: Tensor,  # [batch, src, hidden]  or tgt in place of src
    heads: int,
) -> Tensor:  # [batch, heads, src, hidden / heads]
    """Give each head its own slice of every vector."""
    batch, length, hidden = vectors.shape
    return vectors.reshape(batch, length, heads, hidden // heads).transpose(1, 2)


def merge_heads(
    contexts: Tensor,  # [batch, heads, tgt, hidden / heads]
) -> Tensor:  # [batch, tgt, hidden]
    """Lay the heads' contexts end to end: the generator hears from all of them."""
    return contexts.transpose(1, 2).flatten(start_dim=2)


def pointer_head(
    attention: Tensor,  # [batch, heads, tgt, src]
) -> Tensor:  # [batch, tgt, src]
    """The first head alone copies, and alone feeds coverage."""
    return attention[:, 0]
