"""The rules that hold the package together."""

import ast
import re
import subprocess
import sys

import torch
from helpers import ragged_batch, small_model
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


def test_imports_run_one_way():
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    package = resources.ROOT / "pgtutor"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        tree = ast.parse(path.read_bytes())
        tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING")]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "pgtutor":
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                for name in set(used) & set(depth) - {own}:
                    assert depth[name] > depth[own], f"{path} imports {name}"


def test_the_core_loads_nothing_of_the_rest():
    imports = "; ".join(f"import pgtutor.{name}" for name in CORE)
    code = f"import sys; {imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("pgtutor.")} == set(CORE)


def test_the_example_of_the_core_in_the_docs(capsys):
    page = (resources.ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {})
    assert capsys.readouterr().out.endswith("['orla', 'sank', '.']\n")


def test_every_setting_is_documented():
    manual = (resources.ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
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
