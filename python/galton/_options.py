"""Python's spelling of Galton's options."""

from __future__ import annotations

import re
from typing import Any, Mapping


def options_of(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`step_check` becomes `stepCheck`, and `from_` becomes `from`. None leaves an option out."""
    return {
        re.sub(r"_(.?)", lambda match: match[1].upper(), name): value
        for name, value in keywords.items()
        if value is not None
    }
