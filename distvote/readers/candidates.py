"""Candidates as returns list them: their parties, and when two spellings are one person."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher

from distvote.readers.spelling import fold

DEMOCRATIC, REPUBLICAN, NEITHER = 1, -1, 0

# The national parties, and their affiliates in Minnesota and North Dakota.
_PARTIES = {
    DEMOCRATIC: re.compile(
        r"d|dem|dfl|democrat(ic)?( (farm(er)? labor|npl|nonpartisan league))?( party)?"
    ),
    REPUBLICAN: re.compile(r"r|rep|gop|(independent )?republican( party)?"),
}
_NOBODY = re.compile(
    r"(?:(?:all|blanks?|void|null|spoiled|invalid|scatter(?:ing|ed)?|write ?ins?|others?|misc"
    r"|miscellaneous|(?:under|over)(?:votes?)?|votes?|exhausted|continuing|ballots?|totals?"
    r"|none of (?:the above|these candidates))\b[ /,.]*)+"
)
_TITLES = frozenset({"jr", "sr", "ii", "iii", "iv", "md", "dr", "mr", "mrs", "ms"})
_NICKNAME = re.compile(r'["“(].*["”)]')


def major_party(text: str) -> int:
    """1 for a Democratic ballot line, −1 for a Republican one and 0 for any other.

    >>> [major_party(p) for p in ("DEMOCRATIC-NPL", "Republican, Libertarian", "NATIONAL DEMOCRAT")]
    [1, -1, 0]
    """
    for line in re.split(r" ?[,/] ?", fold(text)):
        for party, pattern in _PARTIES.items():
            if pattern.fullmatch(line):
                return party
    return NEITHER


def is_nobody(text: str) -> bool:
    """Whether a "candidate" is a tally of blank, void or scattered votes."""
    return _NOBODY.fullmatch(fold(text)) is not None


@dataclass(frozen=True)
class Name:
    surname: str
    given: tuple[str, ...]
    """First and middle names, initials and nicknames."""

    @classmethod
    def parse(cls, text: str) -> Name:
        """
        >>> Name.parse('Luján, Ben "Ray", Jr.') == Name.parse("BEN (RAY) LUJAN")
        True
        """
        nicknames = [word for found in _NICKNAME.findall(text) for word in _words(found)]
        # What precedes a comma comes last, unless only a title follows.
        before, _, after = _NICKNAME.sub(" ", text).partition(",")
        words = _words(after) + _words(before)
        return cls("".join(words[-1:]), (*words[:-1], *nicknames))

    def same_family(self, other: Name) -> bool:
        """Whether the surnames agree, allowing for a slip of the pen or a second surname."""
        if self.surname == other.surname:
            return bool(self.surname)
        if self.given[:1] != other.given[:1]:
            return False
        return (
            self.surname in other.given[1:]
            or other.surname in self.given[1:]
            or SequenceMatcher(None, self.surname, other.surname).ratio() >= 0.75
        )

    def same_given(self, other: Name) -> bool:
        """Whether two of the given names begin alike, as Tim and Timothy do."""
        return bool({w[:3] for w in self.given if w[1:]} & {w[:3] for w in other.given})


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text.replace("-", " ").casefold())
    words = re.sub(r"[^\w ]", "", plain.replace(".", " ")).split()
    return [word for word in words if word not in _TITLES]
