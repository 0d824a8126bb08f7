"""Sections as one HTML file that needs no other."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from csiray.report.blocks import Chart, Section
from csiray.report.drawing import svg_bytes


def render_page(title: str, facts: Sequence[str], sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("csiray.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda value: type(value).__name__, "data_uri": _data_uri}
    return environment.get_template("page.html").render(title=title, facts=facts, sections=sections)


def _data_uri(chart: Chart) -> str:
    """As an image, an SVG keeps its styles and ids to itself and can run nothing."""
    return "data:image/svg+xml;base64," + b64encode(svg_bytes(chart.figure)).decode()
