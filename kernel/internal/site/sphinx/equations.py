"""Lets displayed equations wrap on a narrow page, and typesets those in search results."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|.", re.DOTALL)
OPENERS = {"{", "(", "[", r"\{", r"\left", r"\begin"}
CLOSERS = {"}", ")", "]", r"\}", r"\right", r"\end"}
RELATIONS = {"=", r"\approx", r"\le", r"\leq", r"\ge", r"\geq", r"\propto"}
SIGNS = {"+", "-"}
SPACES = {r"\quad", r"\qquad"}


def clauses(tex: str) -> list[list[str]]:
    """Cuts an equation at its wide spaces, and each part before its relations and signs, outside all brackets."""
    found, depth, last = [[""]], 0, ""
    for token in TOKEN.findall(tex):
        if depth == 0 and token in SPACES:
            found.append([""])
        elif depth == 0 and last not in {"", "^", "_", r"\not", *RELATIONS, *SPACES} and token in RELATIONS | SIGNS:
            found[-1].append("{}" + token)  # The braces keep the space before it.
        else:
            found[-1][-1] += token
        if last not in {r"\left", r"\right"}:
            depth += (token in OPENERS) - (token in CLOSERS)
        last = token.strip() or last
    return found if depth == 0 else [[tex]]


def wrap_equations(_app: Sphinx, page: nodes.document) -> None:
    """MathJax 3 breaks no lines, so each piece becomes a formula of its own, which the browser sets like a word."""
    for block in list(page.findall(nodes.math_block)):
        tex = block.astext()
        if block.get("label") or r"\tag" in tex or (r"\\" in tex and r"\begin" not in tex):
            continue
        line = nodes.paragraph(classes=["equation"])
        for clause in clauses(tex):
            pieces = [nodes.math(piece, r"\displaystyle " + piece) for piece in clause if piece.strip()]
            line += nodes.inline("", "", *pieces, classes=["clause"])
        block.replace_self(line)


def typeset_search(app: Sphinx, name: str, *_: Any) -> None:
    if name == "search":
        app.add_js_file(app.config.mathjax_path, loading_method="defer")
        app.add_js_file("search.js")


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", wrap_equations, priority=100)  # before Sphinx notes which pages need MathJax
    app.connect("html-page-context", typeset_search)
