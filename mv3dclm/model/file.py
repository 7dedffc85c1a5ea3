"""A model on disk: a zip archive of `model.json` (version and origin) and `values.msgpack` (arrays as .npy)."""

import io
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.files import replacing, shipped
from mv3dclm.model.values import Model

FORMAT_VERSION = 1
MAX_BYTES = 2**30
_HEADER, _VALUES = "model.json", "values.msgpack"


class _Header(msgspec.Struct):
    version: int
    origin: dict[str, Any]


def _array_bytes(array: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def encode(values: object) -> bytes:
    return msgspec.msgpack.encode(values, enc_hook=_array_bytes)


def decode[Values](encoded: bytes, kind: type[Values]) -> Values:
    return msgspec.msgpack.decode(encoded, type=kind, dec_hook=lambda _, npy: np.lib.format.read_array(io.BytesIO(npy)))


def save_model(model: Model, path: Path | str) -> None:
    header = msgspec.json.format(msgspec.json.encode(_Header(FORMAT_VERSION, model.origin)))
    with replacing(Path(path)) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # Not compressed: trained weights hardly shrink, and every run would wait for it.
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        archive.writestr(zipfile.ZipInfo(_VALUES), encode(model))


def load_model(model: Model | Path | str | None = None) -> Model:
    """Read a model file, or by default the shipped model. A `Model` is passed through."""
    if isinstance(model, Model):
        return model
    return _shipped_model() if model is None else _read(Path(model))


@cache
def _shipped_model() -> Model:
    return _read(shipped("face.mv3dclm"))


def _read(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: past the limit of {MAX_BYTES >> 20} MiB for a model")
            version = msgspec.json.decode(archive.read(_HEADER), type=_Header).version
            if version > FORMAT_VERSION:
                raise InputError(f"{path}: format version {version} needs a newer mv3dclm")
            return decode(archive.read(_VALUES), Model)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, msgspec.DecodeError) as error:
        cause = "not a model of mv3dclm, or cut short or damaged" if path.stat().st_size else "the file is empty"
        raise InputError(f"{path}: {cause}") from error
