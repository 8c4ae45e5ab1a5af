"""One HTML page that needs no other file and no network."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping, Sequence

import numpy as np

from dronerl_tools.adaptation.picture import commands_over
from dronerl_tools.common.pages import rendered


def write_page(
    model: Path,
    summary: str,
    notes: Sequence[str],
    before: Mapping[str, float],
    after: Mapping[str, float],
    stills: Sequence[np.ndarray],
    sideways: Mapping[str, np.ndarray],
) -> None:
    figure = commands_over(stills, sideways)
    page = rendered(
        "adaptation/page.html", name=model.name, summary=summary, notes=notes, before=before, after=after, figure=figure
    )
    model.with_suffix(".html").write_text(page, encoding="utf-8")
