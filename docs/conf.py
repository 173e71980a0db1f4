"""Sphinx's settings: the Markdown pages as they are, and a reference from the docstrings."""

import re

import dragsim

project = "dragsim"
release = dragsim.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
default_role = "py:obj"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    "inherited-members": "BaseEstimator, BaseException, object",
}
napoleon_use_param = False  # several names may share one description
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = False


def _keep_bars(app, what, name, obj, options, lines):
    """In a docstring, |z| is an absolute value, and not a substitution."""
    lines[:] = [re.sub(r"\|(\S[^|]*)\|", r"\\|\1\\|", line) for line in lines]


def _is_scikit_learns(app, what, name, obj, skip, options):
    """Leave out the methods that scikit-learn's own reference describes."""
    return True if str(getattr(obj, "__module__", "")).startswith("sklearn.") else None


def _without_constructor(app, what, name, obj, options, signature, returns):
    """Results come from functions, and their constructors are not public."""
    return ("", None) if what == "class" and issubclass(obj, dragsim.Result) else None


def _link_to_the_changelog(app, path, parent, content):
    """The README names the file, which the site has as a page."""
    content[0] = content[0].replace("(CHANGELOG.md)", "(docs/changelog.md)")


def setup(app):
    """Connect them."""
    app.connect("include-read", _link_to_the_changelog)
    app.connect("autodoc-process-signature", _without_constructor)
    app.connect("autodoc-process-docstring", _keep_bars)
    app.connect("autodoc-skip-member", _is_scikit_learns)
