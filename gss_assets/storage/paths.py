"""Path objects for object stores.

universal-pathlib's own would drop the account from a URL, and fsspec's `exists` and `isdir` answer False to any
failure, so that a refused credential would look like an empty folder.
"""

import threading
from functools import lru_cache
from typing import Any

import fsspec
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem
from upath import UPath
from upath.registry import register_implementation

from gss_assets.storage.address import ObjectAddress
from gss_assets.storage.failures import to_load_error
from gss_assets.storage.services import ObjectStore, store_for

_PROTOCOL = "gssobject"
_connecting = threading.Lock()


def object_path(address: ObjectAddress) -> UPath:
    return UPath(address.url.replace("://", "/", 1), protocol=_PROTOCOL)


def _address(path: str) -> ObjectAddress:
    """The inverse of `object_path`, whose paths are scheme/authority/key."""
    scheme, _, rest = path.partition("/")
    authority, _, key = rest.partition("/")
    return ObjectAddress.of(scheme, authority, key)


class ObjectPath(UPath):
    __slots__ = ()

    def __str__(self) -> str:
        return super().__str__() if self._relative_base is not None else _address(self.path).url


class _StoreClient:
    def __init__(self, service: ObjectStore) -> None:
        self._service = service
        self._filesystem = service.filesystem()
        self._errors: tuple[type[Exception], ...] = (OSError, *service.client_errors())

    def call(self, method: str, address: ObjectAddress, *arguments: Any, **options: Any) -> Any:
        if method == "info" and not address.key:
            # Asking about the container itself takes more rights than working inside it.
            self._check_container(address)
            return {"type": "directory"}
        try:
            return getattr(self._filesystem, method)(f"{address.container}/{address.key}", *arguments, **options)
        except FileExistsError:
            raise
        except FileNotFoundError:
            # The file systems report a missing container as a missing file.
            self._check_container(address)
            raise
        except self._errors as error:
            raise to_load_error(address, error) from None

    def _check_container(self, address: ObjectAddress) -> None:
        try:
            self._service.probe(self._filesystem, f"{address.key}/".lstrip("/"))
        except self._errors as error:
            raise to_load_error(address, error) from None


_shared_client = lru_cache(maxsize=32)(_StoreClient)


class _ObjectFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Hands each call to adlfs or s3fs, with the credential that the environment holds at that moment."""

    protocol = _PROTOCOL

    def _call(self, method: str, path: str, *arguments: Any, **options: Any) -> Any:
        address = _address(path)
        address.check_extra()
        service = store_for(address)
        with _connecting:
            client = _shared_client(service)
        return client.call(method, address, *arguments, **options)

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return _entry(path, self._call("info", path))

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        address = _address(path)
        folder = f"{address.container}/{address.key}".rstrip("/")
        # Some tools mark a folder with an empty object named like it, which is listed among its contents.
        entries = [
            _entry(path + name.removeprefix(folder), found)
            for found in self._call("ls", path, detail=True)
            if (name := found["name"].rstrip("/")) != folder
        ]
        return entries if detail else [entry["name"] for entry in entries]

    def _type(self, path: str) -> str | None:
        try:
            return str(self.info(path)["type"])
        except FileNotFoundError:
            return None

    def exists(self, path: str, **options: Any) -> bool:
        return self._type(path) is not None

    def isdir(self, path: str) -> bool:
        return self._type(path) == "directory"

    def isfile(self, path: str) -> bool:
        return self._type(path) == "file"

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **options: Any) -> Any:
        return self._call("cat_file", path, start=start, end=end)

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **options: Any) -> None:
        self._call("pipe_file", path, value, mode=mode)

    def rm(self, path: str, recursive: bool = False, maxdepth: int | None = None) -> None:
        """Removes one file. The stock method would take the path for a pattern."""
        if self.isdir(path):
            raise IsADirectoryError(_address(path).url)
        self._call("rm_file", path)

    def _open(self, path: str, mode: str = "rb", block_size: int | None = None, **options: Any) -> Any:
        return _ObjectFile(self, path, mode, block_size or 2**16)


class _ObjectFile(AbstractBufferedFile):  # type: ignore[misc]
    """Written in one put, so it appears whole or not at all. In mode "xb" the put fails if the name is taken."""

    def _upload_chunk(self, final: bool = False) -> bool:
        if final:
            self.fs.pipe_file(self.path, self.buffer.getvalue(), "create" if "x" in self.mode else "overwrite")
        return final


def _entry(path: str, found: dict[str, Any]) -> dict[str, Any]:
    modified = found.get("last_modified") or found.get("LastModified")
    size, mtime = found.get("size") or 0, modified.timestamp() if modified else 0
    # Times are in whole seconds, so only this tells a file from another of its size that was written just after.
    etag = found.get("etag") or found.get("ETag")
    return {"name": path, "type": found["type"], "size": size, "mtime": mtime, "etag": etag}


fsspec.register_implementation(_PROTOCOL, _ObjectFileSystem, clobber=True)
register_implementation(_PROTOCOL, ObjectPath, clobber=True)
