"""Sphinx's settings. `tools/build_site.py` puts the pages beside this file."""

import json

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

project = html_title = "pgtutor"
extensions = ["myst_nb", "sphinx.ext.autodoc"]
html_theme = "furo"
html_static_path, html_css_files = ["static"], ["site.css"]
html_show_copyright = html_copy_source = False
html_math_renderer = "mathml"
nb_execution_mode = "off"
nb_merge_streams = True
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
default_role = "code"


def write_formula(translator, node):
    """Browsers draw MathML themselves, so formulas need no script, no font and no request."""
    translator.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def describe_figures(app, doctree):
    """myst-nb leaves out the alt text and the width that an output's metadata holds."""
    path = app.env.doc2path(app.env.docname)
    if path.suffix != ".ipynb":
        return
    cells = json.loads(path.read_bytes())["cells"]
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    about = [out["metadata"]["image/png"] for out in outputs if "image/png" in out.get("data", {})]
    for image, metadata in zip(doctree.findall(nodes.image), about, strict=True):
        image["alt"], image["width"] = metadata["alt"], f"{metadata['width']}px"


def setup(app):
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    app.connect("doctree-read", describe_figures, priority=100)
