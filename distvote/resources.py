"""Finds the files that live beside the package in a checkout and inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def resource(relative_path: str) -> Path:
    """A Stan program or a schema, by its path in the repository."""
    bundled = _PACKAGE / "bundled"
    return (bundled if bundled.is_dir() else _PACKAGE.parent) / relative_path
