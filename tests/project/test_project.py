"""The rules that hold the five packages together."""

import ast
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
    "muon",
]
LAYERS = [
    "__main__", "classroom", "api", "summarizer", "show", "training", "decoding", "metrics",
    "extensions", "corpora", "resources", "support", *CORE, "fast",
]  # fmt: skip
# Besides `pgtutor`, each part may import these others.
PARTS = {
    "pgtutor_exercises": set(),
    "pgtutor_study": set(),
    "pgtutor_teach": {"pgtutor_exercises"},
    "pgtutor_cli": {"pgtutor_exercises", "pgtutor_study", "pgtutor_teach"},
}


@pytest.fixture(scope="module")
def graph():
    """{module: the modules of the five packages that it imports}."""
    found = {name: used & MODULES.keys() for name, used in package_imports().items()}
    found["pgtutor"].remove("pgtutor.api")  # `pgtutor.load` and the like import it on first use.
    # The lessons' helpers are imported on first use, from a table of module names.
    table = ast.walk(ast.parse(MODULES["pgtutor.classroom"].read_bytes()))
    strings = {node.value for node in table if isinstance(node, ast.Constant)}
    found["pgtutor.classroom"] |= strings & MODULES.keys()
    return found


def package_of(module):
    return module.partition(".")[0]


def loaded_by(modules):
    """The modules that a new process has, once it has imported these."""
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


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


def test_the_graph_has_every_package_and_the_lazy_names(graph):
    assert set(map(package_of, graph)) == {"pgtutor", *PARTS}
    assert set(map(package_of, graph["pgtutor.classroom"])) >= {"pgtutor", "pgtutor_exercises"}


def test_imports_inside_pgtutor_run_one_way(graph):
    inside = {module for module in graph if module.startswith("pgtutor.")}
    depth = {module: LAYERS.index(module.split(".")[1]) for module in inside}
    imports = [(module, name) for module in inside for name in graph[module] & inside]
    assert [(module, name) for module, name in imports if depth[name] < depth[module]] == []


def may_import(module):
    """The packages that this module may import from."""
    package = package_of(module)
    if package in PARTS:
        return {"pgtutor", package, *PARTS[package]}
    if module == "pgtutor.__main__":
        return {"pgtutor", "pgtutor_cli"}
    if module.startswith("pgtutor.classroom"):
        return {"pgtutor", "pgtutor_exercises", "pgtutor_teach"}
    return {"pgtutor"}


def test_imports_between_the_packages_run_one_way(graph):
    imports = [(module, name) for module in graph for name in graph[module]]
    assert [(m, name) for m, name in imports if package_of(name) not in may_import(m)] == []


def test_the_classroom_loads_a_part_only_when_it_is_used():
    loaded = loaded_by(name for name in MODULES if name.startswith("pgtutor.classroom"))
    assert [name for name in loaded if name in PARTS] == []


def test_no_modules_import_each_other_in_a_cycle(graph):
    order = list(TopologicalSorter(graph).static_order())  # A CycleError names the modules.
    assert set(order) == set(MODULES)


def test_the_core_loads_nothing_of_the_rest():
    loaded = loaded_by(f"pgtutor.{name}" for name in CORE)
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
    for page in [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("data/**/*.md")]:
        if (
            page.parent.name == "site"
        ):  # Its links start at the site's root, and Sphinx checks them.
            continue
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page}: {link}"


def test_the_benchmarks_slow_loop_is_the_same_model():
    model, batch = small_model(PLAIN, heads=2), ragged_batch()
    torch.testing.assert_close(
        step_by_step_loss(model, batch), compute_loss(model, batch, TrainingConfig())["nll"]
    )
