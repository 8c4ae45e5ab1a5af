"""The manual's examples, to be run as they stand."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def example(page, holding):
    (found,) = [each for each in examples(page) if holding in each]
    return found
