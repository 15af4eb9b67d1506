"""Loopback imitations of the Census API and of Dataverse, with their errors and redirects."""

import hashlib
import http.server
import itertools
import json
import threading
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd

KEY = "0123456789abcdef"


class Service(http.server.ThreadingHTTPServer):
    """`faults` are what happens to the next requests for data, in order."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = []
        self.honours_ranges = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.requests.append((url.path, self.headers["Range"]))
        self.server.answer(self, url.path, dict(parse_qsl(url.query)))

    def send(self, status, body=b"", kind="application/json", length=None, **headers):
        self.send_response(status)
        headers = {"Content-Type": kind, "Content-Length": length or len(body), **headers}
        for name, value in headers.items():
            if value != "unknown":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def send_data(self, body, kind):
        fault = self.server.faults.pop(0) if self.server.faults else None
        status = 200
        if self.headers["Range"] and self.server.honours_ranges:
            status, body = 206, body[int(self.headers["Range"][6:-1]) :]
        if isinstance(fault, int):
            self.send(fault, f"Cannot answer {self.path}".encode(), "text/plain")
        elif fault == "page":
            self.send(200, b"<html>Down for maintenance</html>", "text/html")
        elif fault in ("cut", "cut silently"):
            length = len(body) if fault == "cut" else "unknown"
            self.send(status, body[: len(body) // 2], kind, length)
        else:
            self.send(status, body[::-1] if fault == "corrupt" else body, kind)

    def log_message(self, *_):
        pass


class Dataverse(Service):
    def __init__(self):
        super().__init__()
        self.datasets, self.contents, self.guestbook = {}, {}, False

    def publish(self, doi, name, content, ingested=False):
        """An ingested table is listed and served as .tab, unless its original is asked for."""
        number = len(self.contents) + 1
        about = {"id": number, "filename": name, "filesize": len(content)}
        about["checksum"] = {"type": "MD5", "value": hashlib.md5(content).hexdigest()}
        if ingested:
            about |= {"originalFileName": name, "originalFileSize": len(content)}
            about |= {"originalFileFormat": "text/csv", "filesize": 3}
            about["filename"] = name.rpartition(".")[0] + ".tab"
        self.contents[number] = content, ingested
        self.datasets.setdefault(f"doi:10.7910/DVN/{doi}", []).append({"dataFile": about})

    def answer(self, request, path, query):
        def error(status, message):
            request.send(status, json.dumps({"status": "ERROR", "message": message}).encode())

        number = path.rpartition("/")[2]
        if path == "/api/datasets/:persistentId/" and query["persistentId"] in self.datasets:
            version = {"files": self.datasets[query["persistentId"]]}
            request.send(200, json.dumps({"data": {"latestVersion": version}}).encode())
        elif path.startswith("/api/access/datafile/") and self.guestbook:
            error(400, "You may not download this file without the required Guestbook response.")
        elif path.startswith("/api/access/datafile/"):
            if self.contents[int(number)][1] and query.get("format") != "original":
                request.send(200, b"a\tb", "text/tab-separated-values")
            else:
                request.send(303, Location=f"/storage/{number}?signature=1")
        elif path.startswith("/storage/"):
            request.send_data(self.contents[int(number)][0], "application/octet-stream")
        else:
            error(404, "Dataset not found.")


RACES = ["White", "Black", "Native", "Asian", "Pacific", "Some other", "Two or more"]
# The first age of each line, as the Census Bureau's table shells give them.
AGES = [0, 5, 10, 15, 18, 20, 21, 22, 25, 30, 35, 40, 45, 50, 55, 60, 62, 65, 67, 70, 75, 80, 85]
AGES_BY_RACE = [0, 5, 10, 15, 18, 20, 25, 30, 35, 45, 55, 65, 75, 85]
AGES_BY_EDUCATION = [18, 25, 35, 45, 65]
STATUSES = ["native", "naturalized", "not a citizen"]


def residents(seed):
    """A district's people. Within a race, the same share of each cell is Hispanic."""
    rng = np.random.default_rng(seed)
    cells = itertools.product("MF", AGES, RACES, range(7), STATUSES)
    people = pd.DataFrame(cells, columns=["sex", "age", "race", "educ", "status"])
    people["count"] = rng.integers(1, 9, len(people))
    tenths = people.race.map(dict(zip(RACES, [2, 3, 4, 1, 0, 9, 5], strict=True)))
    return pd.concat(
        people.assign(hispanic=hispanic, count=people["count"] * share)
        for hispanic, share in [(True, tenths), (False, 10 - tenths)]
    )


def tabulate(people):
    """Every line of the tables, numbered by walking down each table's outline."""

    def by_sex_and_age(group, ages, within=lambda band: []):
        group = group[group.age >= ages[0]]
        lines = [group["count"].sum()]
        for sex in "MF":
            own = group[group.sex == sex]
            lines.append(own["count"].sum())
            for _, band in own.groupby(np.digitize(own.age, ages)):
                lines += [band["count"].sum(), *within(band)]
        return lines

    def by_status(band):
        native, naturalized, foreign = band.groupby("status")["count"].sum()[STATUSES]
        return [native, naturalized + foreign, naturalized, foreign]

    def by_education(band):
        return band.groupby("educ")["count"].sum()

    tables = {
        "B01001": by_sex_and_age(people, AGES),
        "B05003": by_sex_and_age(people, [0, 18], by_status),
        "B15001": by_sex_and_age(people, AGES_BY_EDUCATION, by_education),
        "B03002": [people["count"].sum()],
    }
    groups = {"B": "race == 'Black'", "D": "race == 'Asian'", "I": "hispanic"}
    for letter, who in (groups | {"H": "race == 'White' and not hispanic"}).items():
        tables[f"B01001{letter}"] = by_sex_and_age(people.query(who), AGES_BY_RACE)
        tables[f"B05003{letter}"] = by_sex_and_age(people.query(who), [0, 18], by_status)
    for who in ("not hispanic", "hispanic"):
        races = people.query(who).groupby("race")["count"].sum()[RACES]
        tables["B03002"] += [races.sum(), *races, races.iloc[-1], 0]
    return {
        f"{table}_{number:03}E": str(value)
        for table, lines in tables.items()
        for number, value in enumerate(lines, start=1)
    }


class Census(Service):
    """`areas` has the variables of each (geography, state's FIPS code, district's code)."""

    def __init__(self, areas):
        super().__init__()
        self.areas = areas

    def answer(self, request, path, query):
        if path.endswith("_key.html"):
            title = path[6:-9].title()
            return request.send(200, f"<html><h1>{title} Key</h1></html>".encode(), "text/html")
        if path not in ("/data/2020/acs/acs5", "/data/2019/acs/acs1"):
            return request.send(404, b"<html>Not Found</html>", "text/html")
        if query.get("key") != KEY:
            page = "invalid" if "key" in query else "missing"
            return request.send(302, Location=f"/data/{page}_key.html")
        variables, geography = query["get"].split(","), query["for"].removesuffix(":*")
        if len(variables) > 50:
            return request.send(400, b"error: 'get' is limited to 50 variables", "text/plain")
        rows = [
            [*(values[variable] for variable in variables), state, code]
            for (kind, state, code), values in self.areas.items()
            if kind == geography and query.get("in", f"state:{state}") == f"state:{state}"
        ]
        if not rows:
            return request.send(204)
        if len(self.requests) % 2:  # The order of the rows is not promised.
            rows.reverse()
        answer = [[*variables, "state", geography], *rows]
        return request.send_data(json.dumps(answer).encode(), "application/json")
