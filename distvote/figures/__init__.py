"""Every figure of the reports. Each function returns a `Chart`, which saves as SVG or PNG."""

from distvote.figures.chart import Chart
from distvote.figures.comparison import agreement, difference_by_size
from distvote.figures.ecological import (
    district_intervals,
    intervals_in_bounds,
    precinct_scatter,
    support_map,
)
from distvote.figures.geojson import read_outlines
from distvote.figures.logisticc import (
    coefficient,
    coverage,
    defeat,
    forecast_map,
    imputed_shares,
    median_seat,
    pit_histogram,
    quantity,
    seat_distribution,
    seats_votes,
)
from distvote.figures.maps import Scale, district_map
from distvote.figures.summaries import Summaries
from distvote.figures.tiles import tile_layout
from distvote.figures.vote_by_race import (
    before_and_after,
    gap_map,
    group_shares,
    prior_check,
    share_map,
    standard_errors,
    variance_shares,
)

__all__ = [
    "Chart",
    "Scale",
    "Summaries",
    "agreement",
    "before_and_after",
    "coefficient",
    "coverage",
    "defeat",
    "difference_by_size",
    "district_intervals",
    "district_map",
    "forecast_map",
    "gap_map",
    "group_shares",
    "imputed_shares",
    "intervals_in_bounds",
    "median_seat",
    "pit_histogram",
    "precinct_scatter",
    "prior_check",
    "quantity",
    "read_outlines",
    "seat_distribution",
    "seats_votes",
    "share_map",
    "standard_errors",
    "support_map",
    "tile_layout",
    "variance_shares",
]
