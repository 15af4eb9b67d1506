"""Makes a job runnable where none of this machine's files are."""

import hashlib
import json
import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distvote import api
from distvote.errors import InputError
from distvote.jobs.loading import load_job, parse_override
from distvote.store.faults import reporting_faults
from distvote.store.folder import Folder


@dataclass(frozen=True)
class PortableJob:
    name: str
    text: str
    """The job file, unchanged."""
    options: Sequence[str]
    """For `distvote run`. They name the store, and the copy of each input."""


def make_portable(
    job: Path, store: str | None, inputs: str | None, assignments: Sequence[str], refit: bool
) -> PortableJob:
    """Validate a job, and copy its local files to the URL `inputs`."""
    overrides = dict(map(parse_override, assignments))
    loaded = load_job(job, overrides)
    text = job.read_text("utf-8-sig")
    store = _remote(store or loaded.spec.store, "--store").url
    for line in (*text.splitlines(), *assignments):
        if api.without_credentials(line) != line:
            raise InputError(
                f"A URL in the job has a password or a query: {api.without_credentials(line)}",
                "Anyone who can list the cluster's objects would see it. Use a Secret and s3://.",
            )
    resolved = set(dict(_texts(loaded.spec.model_dump(mode="json"))).values())
    files = dict(_local_files(job, [tomllib.loads(text), overrides], resolved))
    options = ["--store", store, *(["--refit"] if refit else [])]
    options += [word for assignment in assignments for word in ("--set", assignment)]
    if files:
        if inputs is None:
            raise InputError(
                f"The pods cannot read {next(iter(files.values()))}, which is on this machine.",
                "Add --inputs s3://BUCKET/FOLDER to copy the job's files there.",
            )
        folder = _remote(inputs, "--inputs")
        api.check(job, overrides=overrides)
        for key, path in files.items():
            options += ["--set", f"{key}={json.dumps(_upload(path, folder), ensure_ascii=False)}"]
    return PortableJob(loaded.name, text, options)


def _remote(url: object, option: str) -> Folder:
    if not isinstance(url, str) or (folder := Folder(url)).is_local:
        raise InputError(
            f"Pods share no disk, so {option} must be in object storage.",
            f"Add {option} s3://BUCKET/NAME.",
        )
    return folder


def _texts(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every string in a job, by the key that `--set` knows it by."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, Mapping | list):
        for name, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _texts(item, f"{key}.{name}" if key else str(name))


def _local_files(
    job: Path, layers: Sequence[Mapping[str, Any]], resolved: set[str]
) -> Iterator[tuple[str, Path]]:
    """The keys whose text the job took for a path. Each layer's keys replace the earlier ones'."""
    texts: dict[str, str] = {}
    for layer in layers:
        for name, value in layer.items():
            texts = {k: v for k, v in texts.items() if not f"{k}.".startswith(f"{name}.")}
            texts |= dict(_texts(value, name))
    for key, text in texts.items():
        path = job.absolute().parent / os.path.expanduser(text)
        if key != "store" and str(path) in resolved:
            yield key, path


def _upload(path: Path, folder: Folder) -> str:
    """Copy a file under its hash, so that a running job never sees its input change."""
    with path.open("rb") as source, reporting_faults(folder):
        # The suffixes tell the readers the format. The rest might not survive in a URL.
        plain = re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)
        name = f"{hashlib.file_digest(source, 'sha256').hexdigest()[:16]}/{plain}"
        if not folder.exists(name):
            source.seek(0)
            with folder.writing(name) as copy:
                shutil.copyfileobj(source, copy)
    return f"{folder}/{name}"
