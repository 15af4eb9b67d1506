"""The files of a store, on a local disk or in object storage."""

import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from distvote.errors import InputError

# Small enough that reading a unit's labels does not fetch its draws.
_READ_AHEAD_BYTES = 2**20


class Folder:
    """Whole-file reads and atomic writes under one URL. It pickles as that URL."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        if "://" in str(url) and re.search(r"://[^/]*@|[*?\[#]", str(url)):
            # fsspec would read these as wildcards, and delete what matches.
            raise InputError(
                "A store's URL cannot hold a password or any of * ? [ #.",
                "Choose a plainer name, and give credentials in the environment.",
            )
        try:
            # Workers write behind this process's back, so listings are never cached.
            self._files, self._root = fsspec.url_to_fs(str(url), use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(
                f"Cannot use {url} as a store: {str(error).rstrip('.')}.",
                "Give a folder, or an s3:// address with distvote's `s3` extra installed.",
            ) from error
        self.is_local = isinstance(self._files, LocalFileSystem)
        self.url: str = self._root if self.is_local else str(url).rstrip("/")

    def __reduce__(self) -> tuple[type[Folder], tuple[str]]:
        return Folder, (self.url,)

    def __str__(self) -> str:
        return self.url

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    def exists(self, name: str = "") -> bool:
        return bool(self._files.exists(self._path(name)))

    def is_file(self) -> bool:
        return bool(self._files.isfile(self._root))

    def modified(self, name: str) -> float:
        return float(self._files.modified(self._path(name)).timestamp())

    def names(self, folder: str = "") -> list[str]:
        """What a folder holds: nothing, if it does not exist."""
        try:
            paths = self._files.ls(self._path(folder), detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)

    def files(self, folder: str) -> list[str]:
        """Every file at any depth, by its path within the folder."""
        top = self._path(folder)
        return [path[len(top) + 1 :] for path in self._files.find(top)]

    def make(self, folder: str) -> None:
        if self.is_local:
            self._files.makedirs(self._path(folder), exist_ok=True)

    def reading(self, name: str) -> IO[bytes]:
        file: IO[bytes] = self._files.open(self._path(name), "rb", block_size=_READ_AHEAD_BYTES)
        return file

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """A file that appears whole or not at all. No folder is made: a lost store stays lost."""
        if not self.is_local:
            buffer = io.BytesIO()
            yield buffer
            self._files.pipe_file(self._path(name), buffer.getvalue())
            return
        partial = Path(f"{self._path(name)}.{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                yield file
                # Else a machine that loses power can keep the name without the content.
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self._path(name))
        finally:
            partial.unlink(missing_ok=True)

    def write_files(self, contents: Mapping[str, bytes]) -> None:
        """Write private files and their folders: side by side, and not atomically."""
        for folder in {name.rpartition("/")[0] for name in contents}:
            self.make(folder)
        self._files.pipe({self._path(name): content for name, content in contents.items()})

    def create_exclusively(self, name: str, document: Any) -> None:
        """Write JSON, or raise FileExistsError if someone else has."""
        content = json.dumps(document).encode()
        if not self.is_local:
            try:
                self._files.pipe_file(self._path(name), content, mode="create")
            except OSError as error:
                # Services word the refusal differently, and s3fs knows only Amazon's way.
                if self.exists(name):
                    raise FileExistsError(name) from error
                raise
            return
        file = open(self._path(name), "xb")  # noqa: SIM115 (only its creator may remove it)
        try:
            with file:
                file.write(content)
        except OSError:
            self.remove(name)
            raise

    def read_json(self, name: str) -> Any:
        return json.loads(self._files.cat_file(self._path(name)))

    def write_json(self, name: str, document: Any) -> None:
        with self.writing(name) as file:
            file.write(json.dumps(document, indent=1).encode())

    def remove(self, name: str) -> None:
        """Delete a file or a folder. fsspec's own `rm` would read a local path as a glob."""
        path = self._path(name)
        with suppress(FileNotFoundError):
            if not self.is_local:
                self._files.rm(path, recursive=True)
            elif os.path.isdir(path):
                shutil.rmtree(path)
            else:
                os.remove(path)

    def move(self, source: str, target: str) -> None:
        """Rename a folder. Object storage copies it on the server."""
        old, new = self._path(source), self._path(target)
        if self.is_local:
            os.rename(old, new)
            return
        paths = self._files.find(old)
        self._files.copy(paths, [new + path.removeprefix(old) for path in paths], on_error="raise")
        self._files.rm(paths)
