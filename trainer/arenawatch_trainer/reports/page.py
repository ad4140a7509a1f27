"""Filling a report's template. The page holds its styles and pictures, and runs no script."""

import base64
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import jinja2

from arenawatch.core import wording
from arenawatch.core.outputs import replacing

LIVE_PAGE = files("arenawatch.service.web") / "page"  # whose colours, type and icon the reports share


def write_page(path: Path, template: str, **content: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("arenawatch_trainer.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": wording.clock, "duration": wording.duration, "counted": wording.counted}
    environment.filters |= {"embedded": _embedded, "amount": lambda value: f"{float(f'{value:.3g}'):g}"}
    page = environment.get_template(template).render(
        content,
        base_css=(LIVE_PAGE / "base.css").read_text("utf-8"),
        icon=_embedded((LIVE_PAGE / "icon.svg").read_bytes(), "svg+xml"),
        written=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _embedded(picture: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
