"""The sizes past which a scan is refused. They lie above what scanners produce."""

from pathlib import Path

from mv3dclm.errors import InputError
from mv3dclm.media.paths import check_input, explained

MESH_BYTES = 4_000_000_000
SMALL_FILE_BYTES = 20_000_000  # Landmarks, materials, schemes and manifests.
VERTICES = 30_000_000
TRIANGLES = 30_000_000
MORPH_OFFSETS = 100_000_000  # Morph targets times vertices.
TEXTURE_SIDE_PX = 16_384
DEFAULT_TRIANGLES, FEWEST_TRIANGLES = 30_000, 2000  # That a scan is reduced to.


def check_limit(name: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{name}: {count:,} {what} is past the limit of {limit:,}")


def read_limited(path: Path, limit_bytes: int = SMALL_FILE_BYTES) -> bytes:
    check_input(path)
    with explained(path, "read"):
        check_limit(path, path.stat().st_size, limit_bytes, "bytes")
        return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_limited(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
