"""A chart's own alt text says what its data is."""

import torch

from pgtutor.show import charts


def test_each_kind_of_chart_describes_its_data():
    matrix = torch.tensor([[0.1, 0.9], [0.8, 0.2]])
    described = {
        "x at b; y at a": charts.heatmaps({"T": matrix}, ["x", "y"], ["a", "b"]),
        "ours 2.5": charts.bars({"T": {"ours": 2.5, "theirs": None}}),
        "loss from 3 to 1.5": charts.lines({"T": {"loss": ([1, 2], [3, 1.5])}}, "step"),
        "lengths from 2 to 4": charts.histogram("T", {"lengths": [1, 2, 3, 4, 5]}, "tokens"),
        "ids: 4, 1 (marked)": charts.cells("T", {"ids": [4, 1]}, {(0, 1)}),
        "Given.": charts.bars({"T": {"ours": 2.5}}, "Given."),
    }
    for words, picture in described.items():
        assert words in picture.alt
