"""One figure, in the style that all of them share."""

import io
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from distvote.errors import InputError

# Okabe and Ito's colours, which stay apart in the common kinds of colour blindness.
BLUE, VERMILION, GREEN, PINK = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
INK, GREY, PALE = "#222222", "#8a8a8a", "#dddddd"
COLOURS = (BLUE, "#e69f00", GREEN, PINK, "#56b4e9", VERMILION, INK)
MARKERS = "os^DvPXh"
WIDTH = 4.8
"""Inches. At this width the text can be read on a phone and in a journal's column."""

_STYLE = {
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # A label with two dollar signs is not a formula.
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#eeeeee",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.4,
    "legend.handlelength": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "distvote",  # The same results give the same file.
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SVG = "{http://www.w3.org/2000/svg}"


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # SVG leaves the letters to the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def styled[**Arguments](draw: Callable[Arguments, Chart]) -> Callable[Arguments, Chart]:
    """Draw in our style, and leave the caller's matplotlib settings alone."""

    @wraps(draw)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Chart:
        with _style():
            return draw(*arguments, **options)

    return wrapper


def fitted(label: object, width: int = 20, lines: int = 2) -> str:
    """A label, wrapped and cut to the room that it has."""
    text = _UNPRINTABLE.sub(" ", str(label))
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        wrapped[lines - 1 :] = [" ".join(wrapped[lines - 1 :])[: width - 1] + "…"]
    return "\n".join(wrapped)


class Chart:
    """A figure to `save`, to show in a notebook, or to change through `figure` and `axes`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Chart("Nothing yet").save(f"{folder}/empty.png").suffix
    '.png'
    """

    def __init__(self, title: str, height: float = 3.2) -> None:
        self.title = title
        self.figure = Figure((WIDTH, height), layout="constrained")
        self.figure.suptitle(fitted(title, 50), x=0.01, ha="left", size=11, weight="bold")
        self.axes = self.figure.subplots()
        self.tips: Sequence[str] = ()
        """What a pointer shows over each shape of the collection whose gid is `tips`."""

    def __repr__(self) -> str:
        return f"<Chart: {self.title}>"

    def legend(self, handles: Sequence[Artist | Any], labels: Sequence[object]) -> None:
        """A key beneath the axes, in as many columns as fit."""
        # Older matplotlib drops a label that starts with an underscore.
        texts = [re.sub("^_", " _", fitted(label, 28, 1)) for label in labels]
        columns = max(1, min(len(texts), 66 // (max(map(len, texts)) + 6)))
        self.figure.legend(handles, texts, loc="outside lower center", ncols=columns)
        self.figure.set_figheight(self.figure.get_figheight() + 0.22 * -(-len(texts) // columns))

    def svg(self) -> str:
        """The figure as one `<svg>` element, with its text as text."""
        drawn = io.BytesIO()
        with _style():
            self.figure.savefig(drawn, format="svg", dpi=200)
        root = ElementTree.fromstring(drawn.getvalue())
        for metadata in root.findall(f"{_SVG}metadata"):
            root.remove(metadata)
        for shape, tip in zip(
            root.findall(f".//*[@id='tips']/{_SVG}path"), self.tips, strict=False
        ):
            ElementTree.SubElement(shape, "title").text = _UNPRINTABLE.sub(" ", tip)
        for element in root.iter():
            _shrink(element)
        label = _UNPRINTABLE.sub(" ", self.title)
        root.attrib |= {"xmlns": _SVG[1:-1], "role": "img", "aria-label": label}
        return ElementTree.tostring(root, "unicode")

    _repr_svg_ = svg

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write SVG, or PNG at 300 dots an inch, as the name's suffix says."""
        path = Path(path)
        try:
            if path.suffix.lower() == ".svg":
                path.write_text(self.svg(), "utf-8")
            elif path.suffix.lower() == ".png":
                with _style():
                    self.figure.savefig(path, dpi=300)
            else:
                raise InputError(f"Cannot write {path}.", "Use a name that ends in .svg or .png.")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error}.", "Choose another path.") from error
        return path


def _shrink(element: ElementTree.Element) -> None:
    """Drop what a page of many figures does not need: prefixes, group names and long decimals."""
    element.tag = element.tag.removeprefix(_SVG)
    element.tail = None
    if element.tag == "g":
        element.text = None
        element.attrib.pop("id", None)
    if outline := element.get("d"):
        element.set("d", " ".join(re.sub(r"(\.\d\d)\d+", r"\1", outline).split()))
    if link := element.attrib.pop("{http://www.w3.org/1999/xlink}href", None):
        element.attrib |= {"xlink:href": link, "xmlns:xlink": "http://www.w3.org/1999/xlink"}
