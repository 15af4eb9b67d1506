"""A simulated electorate with known truth, and the tables that an analyst would have of it.

The process is not the fitted model. District effects have heavy tails, the White vote responds
non-linearly to urbanity and to the Black share, age matters differently by race, and who answers
the survey depends on the vote itself. The numbers are loosely like the United States'.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, softmax

from distvote.errors import InputError

CELLS = {
    "race": ["White", "Black", "Hispanic", "Other"],
    "educ": ["HS or less", "Some college", "4-year", "Post-graduate"],
    "age": ["18-24", "25-34", "35-44", "45-64", "65+"],
    "sex": ["Female", "Male"],
}
AGE_EDGES = np.array([18, 25, 35, 45, 65, 90])
BALLOTS = ["Republican", "Democrat", "Other", "Did Not Vote"]
MAX_SEATS = 99
"""Per state, because a district's label has two digits."""

# In this order, the first few states already span and share Census divisions.
STATES = (  # noqa: SIM905
    "TX NY GA WI CA PA FL OH AZ LA AL MA MO WA NC IL CO TN MN NJ VA MI NV MS CT KS OR OK MD IN NM "
    "KY IA SC AR UT NH NE HI WV ME ID RI MT DE SD AK ND VT WY"
).split()


@dataclass(frozen=True)
class Electorate:
    """Tables as a user would have them, and the truth behind them."""

    survey: pd.DataFrame
    """state, cd, race, educ, age (in years), sex, vote (one of `BALLOTS`), vv_turnout, weight"""
    population: pd.DataFrame
    """cd, race, age, sex, count"""
    education: pd.DataFrame
    """cd, educ, count"""
    results: pd.DataFrame
    """cd, rep_votes, dem_votes, total_votes, vap"""
    targets: pd.DataFrame
    """race, rep_share"""
    truth: xr.Dataset
    """By district and cell: `adults`, two-party `voters`, and their Republican `share`."""

    def true_share(self, *by: str) -> xr.DataArray:
        """The Republican share of the two-party vote, by any of the truth's dimensions."""
        over = [name for name in self.truth.dims if name not in by]
        return self.truth.share.weighted(self.truth.voters).mean(over)


def simulate_electorate(
    seed: int,
    *,
    states: int | Sequence[str] = 8,
    districts: int = 40,
    respondents: int = 6000,
    nonresponse: float = 0.3,
) -> Electorate:
    """Simulate `districts` districts in all, spread evenly over `states` (a number, or codes).

    Republican voters are exp(−`nonresponse`) times as likely to respond as others in their cell.
    The weights correct for demographics alone. About 70% of respondents are two-party voters.

    >>> electorate = simulate_electorate(1, states=2, districts=3, respondents=100)
    >>> list(electorate.results.cd)
    ['NY-01', 'TX-01', 'TX-02']
    >>> electorate.true_share("district", "race").shape
    (3, 4)
    """
    rng = np.random.default_rng(seed)
    places = _places(states, districts, rng)
    adults = _adults(places, rng)
    support = _republican_support(places, adults, rng)
    ballots = _ballots(places, adults, support, rng)

    republican = ballots.sel(ballot="Republican", drop=True)
    voters = republican + ballots.sel(ballot="Democrat", drop=True)
    share = (republican / voters.where(voters > 0)).fillna(support)
    national = _total(republican, "race") / _total(voters, "race")
    results = {
        "rep_votes": republican,
        "dem_votes": voters - republican,
        "total_votes": adults - ballots.sel(ballot="Did Not Vote", drop=True),
        "vap": adults,
    }
    return Electorate(
        survey=_survey(ballots, respondents, nonresponse, rng),
        population=_tidy(count=_total(adults, "district", "race", "age", "sex")),
        education=_tidy(count=_total(adults, "district", "educ")),
        results=_tidy(**{name: _total(count, "district") for name, count in results.items()}),
        targets=_tidy(rep_share=national),
        truth=xr.Dataset({"adults": adults, "voters": voters, "share": share}),
    )


def _places(states: int | Sequence[str], districts: int, rng: np.random.Generator) -> xr.DataArray:
    """Each district's urbanity, roughly standard normal, with its `state` as a coordinate."""
    codes = STATES[: max(states, 0)] if isinstance(states, int) else list(states)
    wanted = states if isinstance(states, int) else len(states)
    if not (1 <= wanted == len(set(codes) & set(STATES)) <= districts <= MAX_SEATS * wanted):
        raise InputError(
            f"Cannot simulate {districts} districts in states={states!r}.",
            f"Give 1 to 50 different states, and 1 to {MAX_SEATS} districts for each.",
        )
    labels = sorted(f"{codes[at % wanted]}-{at // wanted + 1:02d}" for at in range(districts))
    coords = {"district": labels, "state": ("district", [label[:2] for label in labels])}
    places = xr.DataArray(np.zeros(districts), coords, "district")
    return _local_effects(places, rng, state=0.45, district=0.7)


def _local_effects(
    places: xr.DataArray, rng: np.random.Generator, *by: str, state: float, district: float
) -> xr.DataArray:
    """A normal effect of each state plus a heavy-tailed one of each district, for each of `by`."""
    shape = [len(CELLS[name]) for name in by]
    codes, state_of = np.unique(places.state.values, return_inverse=True)
    effects = state * rng.normal(size=(len(codes), *shape))[state_of]
    effects += district * rng.standard_t(6, size=(len(places), *shape))
    labelled = xr.DataArray(effects, places.coords, ("district", *by))
    return labelled.assign_coords({name: CELLS[name] for name in by})


def _by(name: str, *values: float) -> xr.DataArray:
    return xr.DataArray(list(values), {name: CELLS[name]})


def _shares(logits: xr.DataArray, over: str) -> xr.DataArray:
    return logits.copy(data=softmax(logits.values, axis=logits.get_axis_num(over)))


def _adults(urbanity: xr.DataArray, rng: np.random.Generator) -> xr.DataArray:
    """Whole people by district and cell. Minorities concentrate in a few, mostly urban, seats."""
    segregation = _local_effects(urbanity, rng, "race", state=0.7, district=0.75)
    race = _by("race", 0, -2.2, -2.1, -2.4) + _by("race", 0, 0.6, 0.5, 0.45) * urbanity
    race = race + _by("race", 0, 1, 1, 0.45) * segregation

    older = _by("age", -2, -1, 0, 1, 2)
    age = _by("age", 0, 0.35, 0.3, 1.0, 0.45) + older * _by("race", 0.08, -0.1, -0.24, -0.14)
    age = age - 0.05 * older * urbanity
    sex = _by("sex", 0, 1) * _by("age", 0.04, 0.01, 0, -0.05, -0.24)

    schooling = _by("educ", 0, 0.45, 1, 1.25)
    advantage = _by("race", 0.2, -0.45, -1.0, 0.6) + _by("race", 0.45, 0.2, 0.2, 0.35) * urbanity
    advantage = advantage + _by("age", -0.9, 0.3, 0.3, 0, -0.3) + _by("sex", 0.08, -0.08)
    advantage = advantage + _local_effects(urbanity, rng, "race", state=0.1, district=0.15)
    educ = _by("educ", 0, -0.2, -0.75, -1.3) + schooling * advantage
    educ = educ + _by("educ", 0, 0.7, 0, -1.8) * _by("age", 1, 0, 0, 0, 0)

    mix = _shares(race, "race") * _shares(age, "age") * _shares(sex, "sex") * _shares(educ, "educ")
    mix = mix.transpose("district", *CELLS)
    sizes = rng.normal(560_000, 25_000, len(mix)).astype(int)
    return mix.copy(
        data=rng.multinomial(sizes, mix.values.reshape(len(mix), -1)).reshape(mix.shape)
    )


def _republican_support(
    urbanity: xr.DataArray, adults: xr.DataArray, rng: np.random.Generator
) -> xr.DataArray:
    """The probability that a two-party voter of each cell votes Republican."""
    mix = _total(adults, "district", "race") / _total(adults, "district")
    black = mix.sel(race="Black", drop=True)
    lean = _local_effects(urbanity, rng, state=0.3, district=0.15) - 0.7 * np.tanh(urbanity / 1.5)
    logits = (
        _by("race", 0.3, -2.5, -0.8, -0.5)
        + _by("race", 1, 0.4, 0.7, 0.8) * lean
        + _by("race", 3.0, 0, 0, 0) * black * (1 - 2 * black)
        + _by("race", 0, -1.0, -0.6, 0) * mix
        + _by("race", 1, 0.1, 0.3, 0.5) * _by("educ", 0.4, 0.1, -0.25, -0.7)
        + _by("race", 1, -0.3, 0.6, 0.8) * _by("age", -0.5, -0.35, -0.1, 0.15, 0.25)
        + _by("race", 1, 1.8, 1, 1) * _by("sex", -0.18, 0.18)
        + _local_effects(urbanity, rng, "race", state=0.15, district=0.12)
        + _local_effects(urbanity, rng, "educ", state=0.06, district=0.06)
        + _local_effects(urbanity, rng, "age", state=0.04, district=0.04)
    )
    return expit(logits).transpose(*adults.dims)


def _ballots(
    places: xr.DataArray, adults: xr.DataArray, support: xr.DataArray, rng: np.random.Generator
) -> xr.DataArray:
    """People by district, cell and what they did on election day."""
    turnout = expit(
        _by("race", 0.45, 0.3, -0.65, -0.5)
        + _by("educ", -0.55, 0.1, 0.6, 0.9)
        + _by("age", -0.75, -0.5, -0.1, 0.3, 0.6)
        + _by("sex", 0.08, -0.08)
        + _local_effects(places, rng, state=0.18, district=0.1)
        + _local_effects(places, rng, "race", state=0.08, district=0.08)
    )
    two_party = turnout * (1 - _by("age", 0.08, 0.07, 0.05, 0.03, 0.02))
    parts = xr.broadcast(
        support * two_party, (1 - support) * two_party, turnout - two_party, 1 - turnout
    )
    chances = np.stack([part.transpose(*adults.dims).values for part in parts], axis=-1)
    return xr.DataArray(
        rng.multinomial(adults.values, chances),
        {**adults.coords, "ballot": BALLOTS},
        (*adults.dims, "ballot"),
    )


def _survey(
    ballots: xr.DataArray, respondents: int, nonresponse: float, rng: np.random.Generator
) -> pd.DataFrame:
    keenness = (
        _by("race", 0, -0.15, -0.4, -0.2)
        + _by("educ", -0.3, 0, 0.25, 0.3)
        + _by("age", -0.35, 0, 0, 0.1, 0.1)
        + _by("sex", 0.08, -0.08)
        + xr.DataArray([-nonresponse, 0, 0, -0.7], {"ballot": BALLOTS})
    )
    willing = ballots * np.exp(keenness)
    weights = (_total(ballots, *CELLS) / _total(willing, *CELLS)).values
    drawn = rng.choice(willing.size, respondents, p=willing.values.ravel() / willing.values.sum())
    district, race, educ, age, sex, ballot = np.unravel_index(drawn, willing.shape)
    weight = weights[race, educ, age, sex]
    return pd.DataFrame(
        {
            "state": ballots.state.values[district],
            "cd": ballots.district.values[district],
            "race": ballots.race.values[race],
            "educ": ballots.educ.values[educ],
            "age": rng.integers(AGE_EDGES[age], AGE_EDGES[age + 1]),
            "sex": ballots.sex.values[sex],
            "vote": ballots.ballot.values[ballot],
            "vv_turnout": (ballot != BALLOTS.index("Did Not Vote")).astype(int),
            "weight": weight * respondents / weight.sum(),
        }
    )


def _total(counts: xr.DataArray, *by: str) -> xr.DataArray:
    return counts.sum([name for name in counts.dims if name not in by]).reset_coords(drop=True)


def _tidy(**columns: xr.DataArray) -> pd.DataFrame:
    order = next(iter(columns.values())).dims
    return xr.Dataset(columns).to_dataframe(order).reset_index().rename(columns={"district": "cd"})
