"""The states, with their FIPS codes and their Census divisions and regions."""

from typing import NamedTuple

from distvote.readers.spelling import fold


class State(NamedTuple):
    code: str
    fips: int
    name: str
    division: str
    region: str


_DIVISIONS = {
    ("New England", "Northeast"): "CT 9 Connecticut, ME 23 Maine, MA 25 Massachusetts, "
    "NH 33 New Hampshire, RI 44 Rhode Island, VT 50 Vermont",
    ("Middle Atlantic", "Northeast"): "NJ 34 New Jersey, NY 36 New York, PA 42 Pennsylvania",
    ("East North Central", "Midwest"): "IL 17 Illinois, IN 18 Indiana, MI 26 Michigan, "
    "OH 39 Ohio, WI 55 Wisconsin",
    ("West North Central", "Midwest"): "IA 19 Iowa, KS 20 Kansas, MN 27 Minnesota, "
    "MO 29 Missouri, NE 31 Nebraska, ND 38 North Dakota, SD 46 South Dakota",
    ("South Atlantic", "South"): "DE 10 Delaware, FL 12 Florida, GA 13 Georgia, MD 24 Maryland, "
    "NC 37 North Carolina, SC 45 South Carolina, VA 51 Virginia, WV 54 West Virginia",
    ("East South Central", "South"): "AL 1 Alabama, KY 21 Kentucky, MS 28 Mississippi, "
    "TN 47 Tennessee",
    ("West South Central", "South"): "AR 5 Arkansas, LA 22 Louisiana, OK 40 Oklahoma, TX 48 Texas",
    ("Mountain", "West"): "AZ 4 Arizona, CO 8 Colorado, ID 16 Idaho, MT 30 Montana, "
    "NV 32 Nevada, NM 35 New Mexico, UT 49 Utah, WY 56 Wyoming",
    ("Pacific", "West"): "AK 2 Alaska, CA 6 California, HI 15 Hawaii, OR 41 Oregon, "
    "WA 53 Washington",
    ("", ""): "DC 11 District of Columbia, AS 60 American Samoa, GU 66 Guam, "
    "MP 69 Northern Mariana Islands, PR 72 Puerto Rico, VI 78 Virgin Islands",
}

_PLACES = [
    State(code, int(fips), name, division, region)
    for (division, region), members in _DIVISIONS.items()
    for code, fips, name in (member.split(" ", 2) for member in members.split(", "))
]

STATES = {state.code: state for state in sorted(_PLACES) if state.division}
"""The fifty states, by postal code."""

SPELLINGS = {
    fold(spelling): place.code
    for place in _PLACES
    for spelling in (place.code, place.name, place.fips, f"{place.fips:02}")
} | {"washington dc": "DC", "washington d.c.": "DC", "d.c.": "DC", "us virgin islands": "VI"}
"""The postal code of each state, territory and DC, by folded code, name or FIPS code."""

SENATE_CLASSES = {
    number: frozenset(members.split())
    for number, members in {
        1: "AZ CA CT DE FL HI IN MA MD ME MI MN MO MS MT ND NE NJ NM NV NY OH PA RI TN TX UT VA VT "
        "WA WI WV WY",
        2: "AK AL AR CO DE GA IA ID IL KS KY LA MA ME MI MN MS MT NC NE NH NJ NM OK OR RI SC SD TN "
        "TX VA WV WY",
        3: "AK AL AR AZ CA CO CT FL GA HI IA ID IL IN KS KY LA MD MO NC ND NH NV NY OH OK OR PA SC "
        "SD UT VT WA WI",
    }.items()
}
"""The states with a seat in each class. The first was elected in 1976, and the second in 1978."""
