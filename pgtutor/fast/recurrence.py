"""An LSTM over padded words, in one direction or both, that does no work on padding.

Two things make it quicker than nn.LSTM. The input's share of the gates depends on the word alone,
so it is computed once for each distinct word of the batch. And each thread takes its own rows
through the whole sequence, so threads never wait for each other between steps.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numba import float32 as f32
from torch import Tensor, nn

from pgtutor.fast.arithmetic import (
    TILE_COLUMNS,
    TILE_ROWS,
    copy,
    cut_into_panels,
    multiply_tile,
    sigmoid,
    tanh,
)
from pgtutor.fast.launch import helper, kernel
from pgtutor.fast.memory import large_empty
from pgtutor.text import PAD


def lstm(
    embedding: nn.Embedding,
    layers: list[nn.LSTM],  # the second, if there is one, reads right to left
    words: Tensor,  # [batch, src]  or tgt in place of src
    start: tuple[Tensor, Tensor] | None = None,
) -> Tensor:  # [batch, src, hidden]  the directions side by side; zero on padding
    weights = zip(*(layer.parameters() for layer in layers), strict=True)
    input_weight, state_weight, input_bias, state_bias = map(torch.stack, weights)
    distinct, slots = words.unique(return_inverse=True)
    bias = (input_bias + state_bias).flatten()
    table = F.linear(embedding(distinct), input_weight.flatten(0, 1), bias)
    zeros = torch.zeros(len(layers), len(words), state_weight.size(-1))
    hidden, cell = (state.contiguous() for state in start or (zeros, zeros))
    table, lengths = table.view(len(distinct), len(layers), -1), (words != PAD).sum(dim=1)
    keep = torch.is_grad_enabled()
    return _Recurrence.apply(table, state_weight, hidden, cell, slots, lengths, keep).flatten(2)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        weight: Tensor,
        hidden: Tensor,
        cell: Tensor,
        slots: Tensor,
        lengths: Tensor,
        keep: bool,
    ) -> Tensor:
        (directions, batch, size), length = hidden.shape, slots.size(1)
        states = large_empty(batch, length, directions, size)
        # For each real token, in the order visited: the four gates, then the cell and hidden
        # vectors before it. Without gradients each row writes over one line of its own.
        activations = large_empty(directions, int(lengths.sum()) if keep else batch, 6 * size)
        groups = _row_groups(batch, directions)
        inputs = table, cut_into_panels(weight.mT), hidden, cell, slots, lengths, groups, keep
        _forward(directions * (len(groups) - 1), inputs, (states, activations))
        ctx.save_for_backward(weight, slots, lengths, activations)
        ctx.table_shape = table.shape
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        weight, slots, lengths, activations = ctx.saved_tensors
        batch, _, directions, size = d_states.shape
        groups = _row_groups(batch, directions)
        d_tables = large_empty(len(groups) - 1, *ctx.table_shape).zero_()
        d_hidden, d_cell = (torch.zeros(directions, batch, size) for _ in range(2))
        inputs = cut_into_panels(weight), slots, lengths, groups, d_states.contiguous()
        _backward(directions * len(d_tables), inputs, (activations, d_tables, d_hidden, d_cell))
        torch.autograd.graph.increment_version(
            activations
        )  # The gates have become their gradients.
        d_weight = activations[..., : 4 * size].mT @ activations[..., 5 * size :]
        return sum(d_tables[1:], d_tables[0]), d_weight, d_hidden, d_cell, None, None, None


def _row_groups(batch: int, directions: int) -> Tensor:
    """Boundaries that give each thread one direction of one group of rows."""
    tiles = -(-batch // TILE_ROWS)
    groups = min(-(-torch.get_num_threads() // directions), tiles)
    return (torch.arange(groups + 1) * tiles // groups * TILE_ROWS).clamp(max=batch)


@helper
def _multiply(left: Any, panels: Any, out: Any, lengths: Any, step: int) -> None:
    for panel in range(len(panels)):
        for row in range(0, len(lengths), TILE_ROWS):
            longest = 0
            for r in range(row, min(row + TILE_ROWS, len(lengths))):
                longest = max(longest, lengths[r])
            if step < longest:
                multiply_tile(left, panels, out, row, panel)


@helper
def _step_forward(from_word: Any, from_state: Any, hidden: Any, cell: Any, saved: Any) -> None:
    size = len(cell)
    i, f, g, o, before = _parts(saved, size)
    copy(hidden, saved[5 * size :])
    for j in range(2 * size):
        saved[j] = sigmoid(from_word[j] + from_state[j])
    word, state = from_word[2 * size :], from_state[2 * size :]
    for j in range(size):
        g[j] = tanh(word[j] + state[j])
    word, state = from_word[3 * size :], from_state[3 * size :]
    for j in range(size):
        o[j] = sigmoid(word[j] + state[j])
    for j in range(size):
        before[j] = cell[j]
        cell[j] = f[j] * cell[j] + i[j] * g[j]
    for j in range(size):
        hidden[j] = o[j] * tanh(cell[j])


@helper
def _step_backward(saved: Any, d_output: Any, d_hidden: Any, d_cell: Any, d_gates: Any) -> None:
    size, one = len(d_cell), f32(1)
    i, f, g, o, before = _parts(saved, size)
    d_i, d_f, d_g, d_o = d_gates, d_gates[size:], d_gates[2 * size :], d_gates[3 * size :]
    for j in range(size):
        squashed, d_h = tanh(f[j] * before[j] + i[j] * g[j]), d_output[j] + d_hidden[j]
        d_o[j] = d_h * squashed * o[j] * (one - o[j])
        d_cell[j] += d_h * o[j] * (one - squashed * squashed)
    for j in range(size):
        d_i[j] = d_cell[j] * g[j] * i[j] * (one - i[j])
    for j in range(size):
        d_g[j] = d_cell[j] * i[j] * (one - g[j] * g[j])
    for j in range(size):
        d_f[j] = d_cell[j] * before[j] * f[j] * (one - f[j])
        # Over hundreds of steps this would shrink into the denormals, which are slow.
        d_cell[j] = d_cell[j] * f[j] if abs(d_cell[j]) > f32(1e-25) else f32(0)


@helper
def _parts(saved: Any, n: int) -> Any:
    return saved[:n], saved[n : 2 * n], saved[2 * n : 3 * n], saved[3 * n : 4 * n], saved[4 * n :]


@kernel
def _forward(task: int, inputs: Any, outputs: Any) -> None:
    table, panels, start_hidden, start_cell, slots, all_lengths, groups, keep = inputs
    states, activations = outputs
    directions, _, size = start_hidden.shape
    group, d = divmod(task, directions)
    first, lengths = groups[group], all_lengths[groups[group] : groups[group + 1]]
    hidden = np.zeros((len(lengths) + TILE_ROWS, size), np.float32)
    from_state = np.zeros((len(hidden), panels.shape[1] * TILE_COLUMNS), np.float32)
    cell = start_cell[d, first : first + len(lengths)].copy()
    for r in range(len(lengths)):
        copy(start_hidden[d, first + r], hidden[r])
        states[first + r, lengths[r] :, d] = 0

    line = all_lengths[:first].sum()
    for step in range(lengths.max()):
        _multiply(hidden, panels[d], from_state, lengths, step)
        for r in range(len(lengths)):
            if step < lengths[r]:
                b, at = first + r, lengths[r] - 1 - step if d else step
                saved, line = activations[d, line if keep else b], line + 1
                _step_forward(table[slots[b, at], d], from_state[r], hidden[r], cell[r], saved)
                copy(hidden[r], states[b, at, d])


@kernel
def _backward(task: int, inputs: Any, outputs: Any) -> None:
    panels, slots, all_lengths, groups, d_states = inputs
    activations, d_tables, d_start_hidden, d_cell = outputs
    directions, _, size = d_cell.shape
    group, d = divmod(task, directions)
    first, lengths = groups[group], all_lengths[groups[group] : groups[group + 1]]
    d_gates = np.zeros((len(lengths) + TILE_ROWS, 4 * size), np.float32)
    d_hidden = np.zeros((len(d_gates), panels.shape[1] * TILE_COLUMNS), np.float32)

    line = all_lengths[: first + len(lengths)].sum()
    for step in range(lengths.max() - 1, -1, -1):
        for r in range(len(lengths) - 1, -1, -1):
            if step < lengths[r]:
                b, at = first + r, lengths[r] - 1 - step if d else step
                line -= 1
                saved, gates = activations[d, line], d_gates[r]
                _step_backward(saved, d_states[b, at, d], d_hidden[r], d_cell[d, b], gates)
                d_word = d_tables[group, slots[b, at], d]
                for j in range(4 * size):
                    d_word[j] += gates[j]
                copy(gates, saved)
        _multiply(d_gates, panels[d], d_hidden, lengths, step)
    for r in range(len(lengths)):
        copy(d_hidden[r, :size], d_start_hidden[d, first + r])
