"""Which contests, choices, groups and places of two sides are the same."""

import re
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from distvote.errors import InputError
from distvote.jobs.comparing.known import Known
from distvote.jobs.comparing.stored import WHOLE, Stored
from distvote.readers.categories import category
from distvote.readers.districts import natural_key
from distvote.readers.spelling import fold, listing

Side = Stored | Known
Chosen = dict[str, str]
Asked = Mapping[str, tuple[str | None, str | None]]
"""The label that the user gave for each key, in A and in B."""
Pools = dict[str, list[str]]
"""One side's own groups that make up each compared group."""
PairedPools = dict[str, tuple[list[str], list[str]]]
Labels = dict[str, str]
"""One side's groups, by their meaning."""
_EVERYONE = ("all", "all voters", "total", "overall")
_CALIBRATIONS = ("none", "one-way", "two-way")
_PARTIES = {"r": "republican", "gop": "republican", "d": "democrat"}


def pair_outcomes(sides: tuple[Stored, Side], asked: Asked) -> Iterator[tuple[Chosen, Chosen]]:
    """Each calibration, contest and choice to compare, as A and B spell them."""
    base: tuple[Chosen, Chosen] = {}, {}
    for side, chosen, wanted in zip(sides, base, asked["calibration"], strict=True):
        if known := side.labels("calibration", {}):
            fullest = [name for name in _CALIBRATIONS if name in known] or known
            chosen["calibration"] = _find(side, "calibration", wanted or fullest[-1], known)
    for key, wanted_labels in asked.items():
        dimension = "choice" if key == "versus" else key
        if any(wanted_labels) and not any(side.has(dimension) for side in sides):
            raise InputError(f"Neither side has {dimension}s.", f"Leave out --{key}.")
    for contests in _pair_labels("contest", sides, base, asked["contest"]):
        for choices in _pair_labels("choice", sides, contests, asked["choice"]):
            for at in (0, 1):
                if _is_about_no(sides[at], sides[1 - at], choices[1 - at]):
                    choices[at]["answer"] = "no"
            for at in (0, 1):
                rival = "yes" if "answer" in choices[1 - at] else "no"
                _set_versus(sides[at], sides[1 - at], rival, choices[at], asked["versus"][at])
            yield choices


def _pair_labels(
    key: str, sides: Sequence[Side], chosen: Sequence[Chosen], asked: Sequence[str | None]
) -> list[tuple[Chosen, Chosen]]:
    options = []
    for side, earlier, wanted in zip(sides, chosen, asked, strict=True):
        known = side.labels(key, earlier)
        options.append([_find(side, key, wanted, known)] if wanted and known else known)
    first, second = options
    if first and second:
        pairs = [({key: a}, {key: b}) for a in first for b in second if fold(a) == fold(b)]
        # Two elections seldom share a contest's name.
        if not pairs and len(first) == len(second) == 1:
            pairs = [({key: first[0]}, {key: second[0]})]
        if not pairs:
            raise InputError(
                f"{sides[0].name} has the {key}s {listing(first)}, "
                f"and {sides[1].name} has {listing(second)}.",
                f"Pair two of them by giving --{key} twice: A's, then B's.",
            )
    else:
        a, b = (_only(key, sides[at], options[at], sides[1 - at]) for at in (0, 1))
        pairs = [(a, b)]
    return [(chosen[0] | a, chosen[1] | b) for a, b in pairs]


def _only(key: str, side: Side, labels: list[str], other: Side) -> Chosen:
    """The one label that matches a side which has no such labels."""
    if key == "choice" and len(labels) > 1:
        labels = _named(labels, other, "yes") or labels
    if len(labels) > 1:
        raise InputError(
            f"{side.name} has the {key}s {listing(labels)}, and it is unclear which one "
            f"{other.name} is about.",
            f"Name it with --{key}.",
        )
    return {key: labels[0]} if labels else {}


def _is_about_no(survey: Side, other: Side, chosen: Chosen) -> bool:
    """Whether the other side has the share of those whom this survey counts as `no`."""
    column = other.outcome.get("yes", []) if isinstance(other, Known) else []
    names = [chosen["choice"]] if "choice" in chosen else column
    return bool(_named(names, survey, "no"))


def _set_versus(side: Side, other: Side, answer: str, chosen: Chosen, wanted: str | None) -> None:
    """Restrict a share to two choices where asked, or where the other side is a survey's."""
    if isinstance(side, Known) or "choice" not in chosen:
        return
    rivals = [label for label in side.labels("choice", chosen) if label != chosen["choice"]]
    if wanted:
        chosen["versus"] = _find(side, "rival choice", wanted, rivals)
    elif len(rivals) > 1 and other.outcome.get("no"):
        named = _named(rivals, other, answer)
        if len(named) != 1:
            raise InputError(
                f"{other.name} has shares among two choices, and {side.name} has more.",
                f"Name the second with --versus: one of {listing(rivals)}.",
            )
        chosen["versus"] = named[0]


def _named(labels: Sequence[str], other: Side, answer: str) -> list[str]:
    """The labels that only this answer of the other side names, as `rep_votes` does Republican."""

    def words(texts: Sequence[str]) -> list[str]:
        found = re.findall(r"[^\W\d_]+", " ".join(map(fold, texts)))
        return [_PARTIES.get(word, word) for word in found]

    def alike(first: str, second: str) -> bool:
        short, long = sorted([first, second], key=len)
        return short == long or (long.startswith(short) and len(short) >= 3)

    own = words(other.outcome.get(answer, []))
    opposite = words(other.outcome.get("no" if answer == "yes" else "yes", []))
    return [
        label
        for label in labels
        if any(alike(word, name) for word in words([label]) for name in set(own) - set(opposite))
        and not any(alike(w, name) for w in words([label]) for name in set(opposite) - set(own))
    ]


def _find(side: Side, key: str, wanted: str, known: Sequence[str]) -> str:
    spelled = {fold(label): label for label in known}
    if fold(wanted) not in spelled:
        raise InputError(f"{side.name} has no {key} {wanted!r}.", f"Use one of {listing(known)}.")
    return spelled[fold(wanted)]


def pair_groups(first: Stored, second: Side, notes: list[str]) -> tuple[Pools, Pools]:
    """The groups to compare, by A's names and with White first, and each side's members of them."""
    a, b = _by_meaning(first.labels("group", {})), _by_meaning(second.labels("group", {}))
    named = sorted((key for key in a if key in b and key != "other"), key=lambda k: k != "white")
    pairs = {a[key]: ([a[key]], [b[key]]) for key in named}
    if isinstance(second, Known):
        pairs |= _published_pools(a, b, notes)
    elif named:
        pairs |= _remainders(a, b, named, notes)
    if not pairs:
        raise InputError(
            f"{first.name} and {second.name} have no group in common: {listing(a.values())} "
            f"against {listing(b.values())}.",
            "Give the groups the same names.",
        )
    return {n: pair[0] for n, pair in pairs.items()}, {n: pair[1] for n, pair in pairs.items()}


def _published_pools(a: Labels, b: Labels, notes: list[str]) -> PairedPools:
    """A table's rows for everyone or for all but one group, and its Other if that is A's too."""
    pairs, strangers = {}, []
    for key, label in b.items():
        if key not in a:
            but = _meaning(re.sub(r"^no[nt] ?", "", key))
            if but in a or key in _EVERYONE:
                pairs[label] = _all_but(a, [but]), [label]
            else:
                strangers.append(label)
    if "other" in a and "other" in b:
        if strangers:  # They are part of A's Other, and a table has no weights to add them up.
            strangers.append(b["other"])
        else:
            rest = _all_but(a, [key for key in b if key != "other"])
            pairs = {a["other"]: (rest, [b["other"]])} | pairs
            if len(rest) > 1:
                notes.append(f"The table's Other is taken to be A's {listing(rest)} together.")
    if strangers:
        notes.append(f"Left out, with no counterpart in A: {listing(strangers)}.")
    return pairs


def _remainders(a: Labels, b: Labels, named: Sequence[str], notes: list[str]) -> PairedPools:
    """Two stores' people outside the groups that both name, and outside the first of those."""
    pairs, rests = {}, (_all_but(a, named), _all_but(b, named))
    if all(rests):
        pairs[a.get("other", "Other")] = rests
        if a.keys() != b.keys():
            notes.append(f"Other is {listing(rests[0])} in A, and {listing(rests[1])} in B.")
    elif any(rests):
        notes.append(f"Left out, with no counterpart: {listing(rests[0] or rests[1])}.")
        return {}
    if len(named) + len(pairs) > 2:
        pairs[f"non-{a[named[0]]}"] = _all_but(a, named[:1]), _all_but(b, named[:1])
    return pairs


def _all_but(labels: Labels, meanings: Sequence[str]) -> list[str]:
    return [label for meaning, label in labels.items() if meaning not in meanings]


def _meaning(label: str) -> str:
    return fold(category("race", label) or label)


def _by_meaning(labels: Sequence[str]) -> Labels:
    """Labels by their usual name, so that Latino meets Hispanic, unless two would share one."""
    meanings = [_meaning(label) for label in labels]
    return {
        meaning if meanings.count(meaning) == 1 else fold(label): label
        for meaning, label in zip(meanings, labels, strict=True)
    }


def pair_places(
    first: Stored, second: Side, level: str, without: Sequence[str], notes: list[str]
) -> tuple[pd.Series, pd.Series]:
    """The place, as A spells it, of each district of A and of each district or place of B."""
    levels = first.levels
    if isinstance(second, Stored):
        if len({first.geography, second.geography} - {"custom"}) > 1:
            raise InputError(
                f"{first.name} has {first.geography} districts, and {second.name} has "
                f"{second.geography} ones.",
                "Compare stores that are drawn on the same map.",
            )
        unit, theirs = "district", list(second.levels.district)
    else:
        unit, theirs = level, list(second.rows.place.unique())
    if level not in (*levels.columns, WHOLE):
        raise InputError(
            f"Cannot compare by {level!r}.", f"Use one of {listing([*levels, WHOLE])}."
        )
    folded = levels.map(fold)
    for label in without:
        if not (folded == fold(label)).any(axis=None):
            raise InputError(f"{first.name} has no place {label!r}.", "Correct --without.")
    levels = levels.assign(**{WHOLE: WHOLE})
    kept = levels[~folded.isin([fold(label) for label in without]).any(axis=1)]

    spelling = {natural_key(label): label for label in theirs}
    counterparts = kept[unit].map(
        lambda label: label if label in theirs else spelling.get(natural_key(label))
    )
    kept, counterparts = kept[counterparts.notna()], counterparts.dropna()
    if kept.empty:
        raise InputError(
            f"{first.name} and {second.name} have no {unit} in common: "
            f"{listing(levels[unit].unique(), 3)} against {listing(theirs, 3)}.",
            "Compare results for the same places, labelled alike.",
        )
    if unit == WHOLE:
        notes.append(
            f"B names no places, so it is set beside all of A's districts ({len(kept):,})."
        )
    else:
        notes.append(
            f"Matched by {unit}: {counterparts.nunique():,} of A's {levels[unit].nunique():,} "
            f"and B's {len(theirs):,}."
        )
    places = kept[level].to_numpy()
    of_second = pd.Series(places, counterparts.to_numpy())
    if isinstance(second, Known):
        of_second = of_second[~of_second.index.duplicated()]
    return pd.Series(places, kept.district.to_numpy()), of_second
