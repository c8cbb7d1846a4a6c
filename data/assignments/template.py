# %% [markdown]
# # Assignment: your title
#
# This is the source of an assignment, with one question of each kind. Rename the file, since its
# name is the assignment's, and keep it where students cannot read it. A line `# %%` starts a code
# cell, and `# %% [markdown]` a text cell. The table of points is put in after this first cell.

# %%
import torch

# %% [markdown]
# ## 1. A function to write
#
# Return the largest weight of each step.


# %%
def peak(attention):
    # attention [batch, tgt, src] -> [batch, tgt]
    # BEGIN SOLUTION
    return attention.amax(dim=-1)
    # END SOLUTION


# %% [markdown]
# ## 2. A bug to find
#
# `real_mean` should be the mean of the values where `real` is True. Mend it.


# %%
def real_mean(values, real):
    return (values * real).sum() / real.sum()


# %% [markdown]
# ## 3. An experiment
#
# What is the peak of even attention over `LENGTH` positions, and why?

# %%
LENGTH = 10
# BEGIN SOLUTION
print(peak(torch.zeros(1, 1, LENGTH).softmax(dim=-1)))
# END SOLUTION

# %% [markdown]
# **Answer: even**
#
# One over the length, because the weights are equal and sum to 1.

# %% tags=["questions"]
# Students never get this cell. `draw` makes random tensors from the names of their axes: see
# pgtutor/classroom/exercise.py. Trials 0 and 1 are visible and 0 to 3 hidden, with other numbers,
# so an edge case goes under `if draw.trial == 2`.
from pgtutor.classroom.assignments import Bug, Code, Written

VARIES = {"LENGTH": [10, 20, 50]}  # The class seed picks one, for the line "LENGTH = ...".
QUESTIONS = [
    Code(
        peak,
        lambda draw: (draw.distribution("batch tgt src"),),
        visible=1,
        hidden=2,
        gradients=True,
        mistakes={"this is the place, not the weight.": lambda attention: attention.argmax(dim=-1)},
    ),
    Bug(
        real_mean,
        lambda draw: (draw.normal("batch tgt"), draw.mask("batch tgt")),
        hidden=2,
        bugs={
            "padding is counted.": ("/ real.sum()", "/ real.numel()"),
            "padding is summed.": ("(values * real).sum()", "values.sum()"),
        },
    ),
    Written("even", 2, "1 for the value, 1 for the reason."),
]
