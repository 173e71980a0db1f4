"""Sphinx's settings: the Markdown pages as they are, and a reference from the docstrings."""

import re

from docutils import nodes
from sphinx import addnodes

import dragsim
from dragsim import learn, study

project = "dragsim"
release = dragsim.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
default_role = "py:obj"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    "inherited-members": "Result, BaseEstimator, BaseException, object",
    # Modules of the package share these, but they are not public.
    "exclude-members": (
        "assumed, case_in_words, cases, caveats, cells, chances, choices, classes, columns_of, "
        "estimator, fingerprint, get_params, is_built_in, is_paired, largest_se, of, opened, "
        "own_metrics, points, record, remarks, scaling_in_words, set_params, settings, shuffled, "
        "standings, traits, varying, view_name, with_error"
    ),
}
napoleon_use_param = False  # several names may share one description
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = False

PUBLIC = {name: module.__name__ for module in (dragsim, learn, study) for name in module.__all__}
AMBIGUOUS = {"coverage", "distribution", "g", "predict"}  # each is also a metric, or a method
RETURNED = (
    dragsim.Result,
    dragsim.Moments,
    dragsim.Performance,
    dragsim.InputError,
    learn.Estimate,
    learn.Data,
)


def _as_formulas(app, what, name, obj, options, lines):
    """In a docstring, |z| is an absolute value, and n^−1/2 and g_B have their scripts."""
    for k, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            line = re.sub(r"\|(\S[^|]*)\|", r"\\|\1\\|", line)
            line = re.sub(r"(?<=\w)\^(−?[\w/]+(?:\.\d+)?)", r"\\ :sup:`\1`\\ ", line)
            lines[k] = re.sub(r"(?<=\b[a-zA-Z])_([A-Z∞]+)(?!\w)", r"\\ :sub:`\1`\\ ", line)


def _with_links(app, tree):
    """Let each picture link to its full size, and each public name in a guide to the reference."""
    for image in tree.findall(nodes.image):
        image["width"] = "100%"  # Sphinx links a picture that it scales
    if app.env.docname.startswith("reference/"):
        return
    for code in list(tree.findall(nodes.literal)):
        name = code.astext().rpartition(".")[2]
        is_meant = code.astext() in (name, f"{PUBLIC.get(name)}.{name}")
        is_clear = name not in AMBIGUOUS or app.env.docname == "api"
        if name in PUBLIC and is_meant and is_clear and isinstance(code.parent, nodes.paragraph):
            target = {"refdomain": "py", "reftype": "obj", "reftarget": f"{PUBLIC[name]}.{name}"}
            code.replace_self(addnodes.pending_xref("", code.deepcopy(), **target))


def _is_scikit_learns(app, what, name, obj, skip, options):
    """Leave out the methods that scikit-learn's own reference describes."""
    return True if str(getattr(obj, "__module__", "")).startswith("sklearn.") else None


def _without_constructor(app, what, name, obj, options, signature, returns):
    """Results come from functions, and their constructors are not public."""
    return ("", None) if what in ("class", "exception") and issubclass(obj, RETURNED) else None


def _link_to_the_changelog(app, path, parent, content):
    """The README names the file, which the site has as a page."""
    content[0] = content[0].replace("(CHANGELOG.md)", "(docs/changelog.md)")


def setup(app):
    """Connect them."""
    app.connect("include-read", _link_to_the_changelog)
    app.connect("autodoc-process-signature", _without_constructor)
    app.connect("autodoc-process-docstring", _as_formulas)
    app.connect("doctree-read", _with_links)
    app.connect("autodoc-skip-member", _is_scikit_learns)
