"""Labels that must stay text, and a reader of reports."""

from html.parser import HTMLParser
from pathlib import Path

from distvote.jobs.kind import KIND_NAMES

MARKUP = "</script><img src=x onerror=alert(1)>"
FORMULA = "=1+1"
MATH = "_$\\nosuch$ & 区"
FROZEN = {kind: Path(__file__).parents[2] / f"storage/v1/{kind}.zarr" for kind in KIND_NAMES}
NAMES = [*KIND_NAMES, "compare"]
ODD_NAMES = [f"odd {name}" for name in NAMES]


class Parsed(HTMLParser):
    """A page's tags, the texts directly inside each kind of tag, and its tables by title."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.tables = [], {}, {}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "table":
            self._rows = self.tables[self.texts["h3"][-1]] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._rows[-1].append("")

    def handle_data(self, data):
        if data.strip() and self.tags:
            tag = self.tags[-1][0]
            self.texts.setdefault(tag, []).append(data)
            if tag in ("td", "button", "small"):
                self._rows[-1][-1] += data

    def cell(self, title, label, column):
        headings, *rows = self.tables[title]
        return next(row for row in rows if row[0] == label)[headings.index(column)]
