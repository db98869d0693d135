"""Executed notebooks as HTML pages that need no script and no network. Formulas become MathML."""

import re
import shutil
import sys
from html import escape
from pathlib import Path

import mistune
import nbformat
from latex2mathml.converter import convert as mathml
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from hamnet.output.files import staged
from hamnet.output.pages import document
from hamnet.study import ROOT
from hamnet.study.runner import study_notebooks


class _Renderer(mistune.HTMLRenderer):
    def block_math(self, text: str) -> str:
        return f'<div class="wide">{mathml(text, display="block")}</div>'

    def inline_math(self, text: str) -> str:
        return mathml(text)

    def block_code(self, code: str, info: str | None = None) -> str:
        return _python(code) if info == "python" else super().block_code(code, info)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        url = re.sub(r"\.ipynb$", ".html", url).removeprefix("../results/")
        return super().link(text, url, title)


_render = mistune.create_markdown(renderer=_Renderer(escape=False), plugins=["table", "math"])


def _markdown(text: str) -> str:
    return re.sub(r"(?s)<table>.*?</table>", r'<div class="wide">\g<0></div>', str(_render(text)))


def build_report(out: Path) -> None:
    """The whole study, from the notebooks as they were last run."""
    with staged(out) as stage:
        write_pages({p.stem: nbformat.read(p, as_version=4) for p in study_notebooks()}, stage)


def write_pages(notebooks: dict[str, NotebookNode], folder: Path) -> None:
    """A page for each notebook, by its name. The first is also the index."""
    links = "".join(f'<a href="{name}.html">{name.replace("_", " ")}</a>' for name in notebooks)
    shutil.copytree(ROOT / "results" / "tables", folder / "tables")
    for name, notebook in {"index": next(iter(notebooks.values())), **notebooks}.items():
        (folder / f"{name}.html").write_text(page(notebook, links), encoding="utf-8")


def page(notebook: NotebookNode, navigation: str) -> str:
    """One notebook, without the code that is tagged "plumbing" and the prose that is "lab-only"."""
    parts = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown" and "lab-only" not in tags:
            parts.append(_markdown(cell.source))
        elif cell.cell_type == "code":
            parts.append("" if "plumbing" in tags else _python(cell.source))
            parts += [f'<div class="output">{_output(output)}</div>' for output in cell.outputs]
    title = notebook.cells[0].source.splitlines()[0].lstrip("# ")
    return document(title, "".join(parts), navigation, HtmlFormatter().get_style_defs(".highlight"))


def _python(code: str) -> str:
    return highlight(code, PythonLexer(), HtmlFormatter())


def _output(output: NotebookNode) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        about = output.metadata.get("image/png", {})
        alt, width = (escape(str(about.get(key, ""))) for key in ("alt", "width"))
        return f'<img alt="{alt}" width="{width}" src="data:image/png;base64,{data["image/png"]}">'
    if "text/markdown" in data:
        return _markdown(data["text/markdown"])
    if "text/html" in data:  # a table or a definition, whose text is escaped
        return re.sub(r"<style.*?</style>", "", data["text/html"], flags=re.S)
    return f"<pre>{escape(data.get('text/plain', output.get('text', '')))}</pre>"


if __name__ == "__main__":
    build_report(Path(sys.argv[1]))
