"""HTML that needs no script and no network, fits a phone, and prints whole."""

import base64
from html import escape

import pandas as pd

CSS = """
body { font: 17px/1.55 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word }
p, li { max-width: 46rem } h2 { margin-top: 2.2rem } a { color: #0072b2 } img { max-width: 100% }
nav { font-size: 14px; display: flex; flex-wrap: wrap; gap: 0.2rem 1rem }
pre { font-size: 13.5px; line-height: 1.35; margin: 0; white-space: pre-wrap;
      overflow-wrap: anywhere }
code { overflow-wrap: anywhere } summary { cursor: pointer }
.highlight { padding: 0.6rem 0.8rem; margin: 0.8rem 0; border-radius: 4px }
.output, .wide { margin: 0.8rem 0; overflow-x: auto }
/* A shadow on each side that has more to scroll to. At the end, white covers it. */
.output, .wide { background: linear-gradient(white, white) left / 24px 100% no-repeat local,
  linear-gradient(white, white) right / 24px 100% no-repeat local,
  linear-gradient(to right, #0005, #0000) left / 14px 100% no-repeat scroll,
  linear-gradient(to left, #0005, #0000) right / 14px 100% no-repeat scroll }
table { border-collapse: collapse; font-size: 14px; border: 0 }
th, td { border: 0; border-bottom: 1px solid #ddd; padding: 0.25rem 0.6rem; text-align: left }
math[display=block] { margin: 0.5rem 0 }
@page { margin: 14mm }
@media print {
  body { font-size: 10.5pt; margin: 0; padding: 0; max-width: none } nav { display: none }
  pre { font-size: 8pt } table { font-size: 7.5pt } th, td { padding: 0.1rem 0.25rem }
  .output, .wide { overflow: visible; background: none } .paths td { overflow-wrap: anywhere }
  img, tr, table:not(:has(tr:nth-child(21))) { break-inside: avoid } h2, h3 { break-after: avoid }
  details::details-content { content-visibility: visible }
}
"""


def document(title: str, body: str, navigation: str = "", css: str = "") -> str:
    """`title` is text; the rest is trusted."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{CSS}{css}</style>"
        f"</head><body><nav>{navigation}</nav><main>{body}</main></body></html>"
    )


def table_html(table: pd.DataFrame, digits: int = 1, has_paths: bool = False) -> str:
    """Every cell whole, as text, with a dash where there is no number."""
    with pd.option_context("display.max_colwidth", None):
        html = table.reset_index().to_html(
            index=False,
            na_rep="–",
            border=0,
            float_format=lambda number: f"{number:.{digits}f}",
            classes=["paths"] * has_paths,
        )
    return f'<div class="wide">{html}</div>'


def image_html(png: bytes, alt: str) -> str:
    return f'<img alt="{escape(alt)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
