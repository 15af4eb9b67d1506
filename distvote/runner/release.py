"""Which distvote this is."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from distvote.resources import resource


@cache
def release() -> str:
    """The version and a hash of the code, since checkouts of one version can differ."""
    sources = [
        *Path(__file__).parents[1].rglob("*.py"),
        *resource("stan").glob("*.stan"),
        *resource("storage/schema").glob("*.toml"),
    ]
    # Editors and notebooks leave hidden copies beside the code.
    texts = sorted(path.read_text("utf-8") for path in sources if _is_visible(path))
    return f"{version('distvote')}+{hashlib.sha256(''.join(texts).encode()).hexdigest()[:8]}"


def _is_visible(path: Path) -> bool:
    return not (path.name.startswith(".") or path.parent.name.startswith("."))
