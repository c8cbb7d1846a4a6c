"""The rules that hold the package together."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest
import torch
from helpers import ragged_batch, small_model
from imports import MODULES, imports_in, package_imports
from step_by_step import step_by_step_loss

from pgtutor import resources
from pgtutor.config import Config, TrainingConfig
from pgtutor.mechanisms import PLAIN
from pgtutor.trainer import compute_loss

# A module may import from its own layer's package and from any layer below.
CORE = [
    "trainer",
    "beam_search",
    "model",
    "initialisation",
    "batches",
    "mechanisms",
    "text",
    "config",
]
LAYERS = [
    {"__main__"}, {"cli"}, {"classroom"}, {"study"}, {"api"}, {"summarizer"}, {"show"},
    {"training"}, {"decoding"}, {"metrics"}, {"fast"}, {"extensions"}, {"corpora"},
    {"resources"}, {"support"}, *({name} for name in CORE),
]  # fmt: skip
# Imports that run the other way. Neither is carried out when its module is loaded.
BACKWARD_IMPORTS = {
    "pgtutor": "pgtutor.api",  # `pgtutor.load` and the like, on first use
    "pgtutor.training.data": "pgtutor.training.phases",  # for one annotation
}


@pytest.fixture(scope="module")
def graph():
    """{module: the modules of pgtutor that it imports}."""
    found = {name: used & MODULES.keys() for name, used in package_imports().items()}
    for name, used in BACKWARD_IMPORTS.items():
        found[name].remove(used)
    return found


@pytest.mark.parametrize(
    "source",
    [
        "import os, pgtutor.api as api",
        "from pgtutor import api",
        "from pgtutor.api import load",
        "from .. import api",
        "from ..api import load",
        "def later():\n    import pgtutor.api",
        "if TYPE_CHECKING:\n    from pgtutor.api import load",
    ],
)
def test_every_form_of_import_is_seen(source):
    assert "pgtutor.api" in imports_in(source, package="pgtutor.text")


def test_imports_run_one_way(graph):
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}

    def part_of(module):
        return module.split(".")[1]

    for module, imported in graph.items():
        for name in imported - {"pgtutor"}:
            are_in_package = module.startswith("pgtutor.") and name.startswith("pgtutor.")
            if are_in_package and part_of(name) != part_of(module):
                assert depth[part_of(name)] > depth[part_of(module)], f"{module} imports {name}"


def test_no_modules_import_each_other_in_a_cycle(graph):
    order = list(TopologicalSorter(graph).static_order())  # A CycleError names the modules.
    assert set(order) == set(MODULES)


def test_the_core_loads_nothing_of_the_rest():
    imports = "; ".join(f"import pgtutor.{name}" for name in CORE)
    code = f"import sys; {imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("pgtutor.")} == set(CORE)


def test_the_example_of_the_core_in_the_docs(capsys):
    page = (resources.ROOT / "docs" / "contributors" / "architecture.md").read_text(
        encoding="utf-8"
    )
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {})
    assert capsys.readouterr().out.endswith("['orla', 'sank', '.']\n")


def test_every_setting_is_documented():
    manual = (resources.ROOT / "docs" / "researchers" / "settings.md").read_text(encoding="utf-8")
    assert [key for key in Config().settings() if f"`{key}`" not in manual] == []


def test_links_in_the_docs_lead_somewhere():
    root = resources.ROOT
    for page in [root / "README.md", *root.glob("docs/*.md"), *root.glob("data/**/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page}: {link}"


def test_the_benchmarks_slow_loop_is_the_same_model():
    model, batch = small_model(PLAIN, heads=2), ragged_batch()
    torch.testing.assert_close(
        step_by_step_loss(model, batch), compute_loss(model, batch, TrainingConfig())["nll"]
    )
