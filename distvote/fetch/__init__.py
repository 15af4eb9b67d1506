"""Public data, downloaded once and converted for jobs."""

from distvote.fetch.acs import fetch_acs
from distvote.fetch.dataverse import fetch_ces, fetch_mit

__all__ = ["fetch_acs", "fetch_ces", "fetch_mit"]
