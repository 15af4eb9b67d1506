"""The files of a store, on a local disk or in object storage."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from distvote.errors import InputError


class Folder:
    """Whole-file reads and atomic writes under one URL. It pickles as that URL."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        try:
            # Workers write behind this process's back, so listings are never cached.
            self._files, self._root = fsspec.url_to_fs(str(url), use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(
                f"Cannot use {url} as a store: {error}.", "Give a folder or an s3:// address."
            ) from error
        self.is_local = isinstance(self._files, LocalFileSystem)
        self.url: str = self._root if self.is_local else str(url).rstrip("/")

    def __reduce__(self) -> tuple[type["Folder"], tuple[str]]:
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
        file: IO[bytes] = self._files.open(self._path(name), "rb")
        return file

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """A file that appears whole or not at all. No folder is made: a lost store stays lost."""
        if not self.is_local:
            upload = self._files.open(self._path(name), "wb", autocommit=False)
            with upload:
                yield upload
            upload.commit()
            return
        partial = Path(f"{self._path(name)}.{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(self._path(name))
        finally:
            partial.unlink(missing_ok=True)

    def create_exclusively(self, name: str, document: Any) -> None:
        """Write JSON, or raise FileExistsError if someone else has."""
        with self._files.open(self._path(name), "xb") as file:
            file.write(json.dumps(document).encode())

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
        self._files.mv(self._path(source), self._path(target), recursive=True)
