"""Find every import in a piece of source, without running it."""

import ast
from importlib.util import resolve_name

from pgtutor import resources


def module_name(path):
    parts = path.relative_to(resources.ROOT).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


PACKAGES = ["pgtutor", "pgtutor_cli", "pgtutor_exercises", "pgtutor_study", "pgtutor_teach"]
MODULES = {
    module_name(path): path
    for package in PACKAGES
    for path in (resources.ROOT / package).rglob("*.py")
}


def imports_in(source, package=""):
    """The full names of the modules that `source` imports, anywhere. It lies in `package`."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                found.add(submodule if submodule in MODULES else origin)
    return found


def package_imports(*packages):
    """{module: the modules that it imports}, for these packages or else for all five."""
    return {
        name: imports_in(path.read_bytes(), package=module_name(path.parent))
        for name, path in MODULES.items()
        if name.partition(".")[0] in (packages or PACKAGES)
    }
