"""The tile cartogram, users' outlines, and saved figures."""

import json
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread
from scipy.spatial.distance import pdist

from distvote import InputError, figures
from distvote.figures.geojson import signed_area
from distvote.readers.states import STATES
from tests.helpers import shared
from tests.report.pages import FORMULA, FROZEN, MARKUP, MATH

SVG = "{http://www.w3.org/2000/svg}"


def districts_of(seats):
    return [f"{state}-{n + 1:02}" for state, count in seats.items() for n in range(count)]


def assert_no_overlap(tiles):
    assert (pdist(tiles[["x", "y"]], "chebyshev") > 1 - 1e-5).all()


@given(st.dictionaries(st.sampled_from(sorted(STATES)), st.integers(1, 60), min_size=1))
def test_any_apportionment_gets_a_square_each_and_whole_states(seats):
    tiles = figures.tile_layout(districts_of(seats))
    assert sorted(tiles.index) == sorted(districts_of(seats))
    assert_no_overlap(tiles)
    for _, block in tiles.groupby("area"):
        assert block.sort_values(["y", "x"]).index.equals(block.index)
        box = tiles["x"].between(*block["x"].agg(["min", "max"]))
        box &= tiles["y"].between(block["y"].min() - 2, block["y"].max())
        assert tiles.index[box].equals(block.index), "another state is in its block or its heading"


@pytest.mark.parametrize("seed", range(3))
def test_the_states_lie_as_on_a_map(seed):
    counts = np.random.default_rng(seed).geometric(1 / 9, len(STATES))
    tiles = figures.tile_layout(districts_of(dict(zip(STATES, counts, strict=True))))
    middle = tiles.groupby("area").mean()
    assert middle["x"][["CA", "CO", "MO", "VA", "RI"]].is_monotonic_increasing
    assert middle["y"][["ME", "NY", "VA", "GA", "FL"]].is_monotonic_increasing
    assert len(tiles) > 0.12 * np.ptp(tiles["x"]) * np.ptp(tiles["y"])


def test_one_legislature_is_in_rows_of_ten():
    tiles = figures.tile_layout(districts_of({"MI": 110})[::-1])
    assert tiles.loc[["MI-01", "MI-23", "MI-110"], ["x", "y"]].values.tolist() == [
        [0, 0],
        [2, 2],
        [9, 10],
    ]


@given(st.dictionaries(st.text(min_size=1), st.sampled_from("ABCDEFG"), min_size=1))
def test_custom_districts_are_grouped_by_area(areas):
    tiles = figures.tile_layout(list(areas), areas)
    assert tiles["area"].to_dict() == areas
    assert_no_overlap(tiles)


def test_each_square_has_its_own_colour_and_numbers():
    rows = {"district": ["TX-01", "CA-02", "CA-01"], "mean": [1.0, np.nan, 0.0]}
    table = pd.DataFrame(rows).assign(lower=[0.7, np.nan, 0.0], upper=[1.0, np.nan, 0.1])
    chart = figures.district_map(table, "Title", scale=figures.Scale("RdBu"))
    fills = {
        path.findtext(f"{SVG}title"): path.get("style").split(";")[0]
        for path in ElementTree.fromstring(chart.svg()).iterfind(f".//{SVG}path[{SVG}title]")
    }
    assert fills == {
        "CA-01: 0% (0 to 10)": "fill: #67001f",
        "CA-02: no estimate": "fill: #bbbbbb",
        "TX-01: 100% (70 to 100)": "fill: #053061",
    }
    [dots] = chart.axes.lines
    assert np.floor(dots.get_xdata() - figures.tile_layout(rows["district"])["x"]["TX-01"]) == [0]


def square(x, y, size=1.0):
    return [[x, y], [x + size, y], [x + size, y + size], [x, y + size], [x, y]]


def write_map(folder, properties, geometries=None, encoding="utf-8"):
    geometries = geometries or [
        {"type": "Polygon", "coordinates": [square(-100 + 2 * index, 40)]}
        for index in range(len(properties))
    ]
    features = [
        {"type": "Feature", "properties": own, "geometry": geometry}
        for own, geometry in zip(properties, geometries, strict=True)
    ]
    path = folder / "map.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "properties",
    [
        [{"cd": "wy-al"}, {"cd": "CA02"}, {"cd": "DC-AL"}],
        [{"GEOID": "5600"}, {"GEOID": 602}, {"GEOID": "1198"}],
        [{"STATEFP20": "56", "CD116FP": "00"}, {"STATEFP20": "06", "CD116FP": "02"}, None],
    ],
)
def test_districts_are_found_however_the_file_names_them(tmp_path, properties, encoding):
    path = write_map(tmp_path, properties, encoding=encoding)
    outlines = figures.read_outlines(path, ["CA-01", "CA-02", "WY-01"])
    assert outlines.missing == ["CA-01"]
    assert outlines.rings["WY-01"][0][:, 0].max() < outlines.rings["CA-02"][0][:, 0].min()


def test_a_row_number_is_not_taken_for_the_district(tmp_path):
    path = write_map(tmp_path, [{"OBJECTID": 1, "WARD": 2}, {"OBJECTID": 2, "WARD": 1}])
    with pytest.raises(InputError, match="Both 'OBJECTID' and 'WARD'"):
        figures.read_outlines(path, ["MI-01", "MI-02"], geography="state-lower")
    outlines = figures.read_outlines(path, ["MI-01", "MI-02"], "WARD", "state-lower")
    assert list(outlines.rings) == ["MI-02", "MI-01"]


def test_holes_islands_and_heights_are_read(tmp_path):
    parts = [[square(0, 0, 4)[::-1], square(1, 1)], [[[*corner, 9] for corner in square(6, 0, 2)]]]
    path = write_map(tmp_path, [{"name": "A"}], [{"type": "MultiPolygon", "coordinates": parts}])
    areas = np.array(
        [*map(signed_area, figures.read_outlines(path, ["a"], None, "custom").rings["a"])]
    )
    np.testing.assert_allclose(16 * areas / areas[0], [16, -1, 4], rtol=0.02)


def test_alaska_is_drawn_beside_the_other_states(tmp_path):
    shapes = [[[square(-155, 60, 8)], [square(178, 51)]], [[square(-124, 46)]], [[square(-70, 44)]]]
    geometries = [{"type": "MultiPolygon", "coordinates": shape} for shape in shapes]
    districts = ["AK-01", "WA-01", "ME-01"]
    path = write_map(tmp_path, [{"cd": district} for district in districts], geometries)
    rings = figures.read_outlines(path, districts).rings
    assert rings["ME-01"][0][:, 0].min() - rings["WA-01"][0][:, 0].max() > 900
    assert rings["AK-01"][0][:, 1].max() < rings["WA-01"][0][:, 1].min()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("PK\x03\x04", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ('{"type": "Topology"}', "TopoJSON"),
        ('{"features": []}', "No feature"),
        (
            '{"features": [{"id": "TX-01", "geometry": {"type": "Point", "coordinates": [0, 0]}}]}',
            "polygons",
        ),
        (
            '{"features": [{"id": "TX-01", "geometry": {"type": "Polygon", "coordinates": [[]]}}]}',
            "polygons",
        ),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_map_is_refused(tmp_path, text, words):
    (tmp_path / "map.json").write_text(text)
    with pytest.raises(InputError, match=words):
        figures.read_outlines(tmp_path / "map.json", ["TX-01"])


def test_a_real_map_has_every_district():
    districts = list(pd.read_csv(shared("data/us2016/results.csv"))["cd"])
    for key in (None, "geoid"):
        outlines = figures.read_outlines(shared("data/maps/hexmap_2015.geojson"), districts, key)
        assert len(outlines.rings) == 435


def test_figures_save_with_their_labels_as_text(tmp_path):
    before = dict(matplotlib.rcParams)
    table = pd.DataFrame({"district": [MARKUP, FORMULA, "a\x00b"], "mean": 0.4})
    chart = figures.district_map(table, MATH)
    drawn = ElementTree.parse(chart.save(tmp_path / "map.svg"))
    assert {MATH, FORMULA, f"{MARKUP}: 40%"} < set(drawn.getroot().itertext())
    assert imread(chart.save(tmp_path / "map.png")).shape[1] == 1440
    assert dict(matplotlib.rcParams) == before
    with pytest.raises(InputError, match=r"\.svg or \.png"):
        chart.save(tmp_path / "map.gif")


def test_a_figure_names_what_it_could_draw():
    with pytest.raises(InputError, match=r"no group 'Asian'\.\nUse 'White', 'Black'"):
        figures.share_map(FROZEN["vote-by-race"], "Asian")
    with pytest.raises(InputError, match="figure is of logisticc results"):
        figures.median_seat(FROZEN["ecological"])
