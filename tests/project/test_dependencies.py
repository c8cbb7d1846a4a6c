"""pyproject.toml declares the libraries that the course imports, and no others."""

import re
import sys
import tomllib

import nbformat
from imports import imports_in, package_imports
from IPython.core.inputtransformer2 import TransformerManager

from pgtutor import resources

PROJECT = tomllib.loads((resources.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
# These libraries are installed under another name than they are imported by.
INSTALLED_AS = {"PIL": "pillow", "markdown_it": "markdown-it-py", "ot": "pot"}
INSTALLED_AS |= {"sklearn": "scikit-learn"}
NOT_INSTALLED = {"pgtutor", "google", *sys.stdlib_module_names}  # `google.colab` is Colab's own.


def names_in(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}


def libraries_of(modules):
    packages = {module.partition(".")[0] for module in modules} - NOT_INSTALLED
    return {INSTALLED_AS.get(name, name.lower().replace("_", "-")) for name in packages}


REQUIRED = names_in(PROJECT["dependencies"])


def test_the_package_imports_exactly_what_is_declared():
    imports = package_imports()
    assert libraries_of(imports.pop("pgtutor.metrics.vert")) - REQUIRED == names_in(EXTRAS["vert"])
    assert libraries_of(set().union(*imports.values())) == REQUIRED


def test_lessons_and_assignments_import_only_what_is_declared():
    modules = set()
    for path in [resources.EXAMPLE, *resources.ASSIGNMENTS.glob("*.py")]:
        modules |= imports_in(path.read_bytes())
    for path in resources.lessons():
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code":
                modules |= imports_in(TransformerManager().transform_cell(cell.source))
    assert libraries_of(modules) - REQUIRED == names_in(EXTRAS["pretrained"])
