"""Still pictures, and a folder of them as a sequence."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mv3dclm.errors import InputError
from mv3dclm.files import replacing
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.media.frames import DEFAULT_RATE_HZ, SIZE_LIMIT, Frame, Source, Span, as_grey, check_size
from mv3dclm.media.paths import check_input, check_output, explained, files_in

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2", ".pgm", ".ppm")
# Named, because some of Pillow's other readers start programs.
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "GIF")
_BACKDROP = (128, 128, 128, 255)


def read_picture(path: Path | str, *, colour: bool) -> Pixels:
    """RGB (h, w, 3) or grey (h, w), upright by its EXIF tag. Transparent parts are mid grey."""
    path = Path(path)
    check_input(path)
    try:
        # Pillow warns of odd metadata, and of sizes that `check_size` refuses anyway.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as stored:
            check_size(path, *stored.size)
            ImageOps.exif_transpose(stored, in_place=True)
            pixels = _eight_bit(stored)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: the picture is past {SIZE_LIMIT}") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a picture in a known format ({', '.join(_FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{path}: the picture is damaged ({error})") from error
    if not colour:
        return as_grey(pixels)
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def _eight_bit(picture: Image.Image) -> Pixels:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255 instead of scaling them.
        values = np.nan_to_num(np.asarray(picture, np.float32))
        white = 65_535 if picture.mode != "F" else 1 if values.max() <= 1 else 255
        return np.rint(values.clip(0, white) * (255 / white)).astype(np.uint8)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, _BACKDROP), picture.convert("RGBA"))
    return np.array(picture if picture.mode in {"L", "RGB"} else picture.convert("RGB"))


def write_picture(path: Path | str, pixels: Pixels) -> None:
    """Save grey or RGB pixels in the format that the suffix names."""
    path = Path(path)
    check_output(path, PICTURE_SUFFIXES)
    options = {"quality": 95} if path.suffix.lower() in {".jpg", ".jpeg", ".webp", ".avif"} else {}
    with explained(path, "written"), replacing(path) as scratch:
        Image.fromarray(pixels).save(scratch, None, **options)


def picture_files(folder: Path | str) -> list[Path]:
    """The pictures directly in a folder, with `2.png` before `10.png`."""
    return files_in(Path(folder), PICTURE_SUFFIXES)


class PictureSequence(Source):
    """The pictures of a folder, all of one size, as frames at an even rate."""

    def __init__(
        self,
        folder: Path | str,
        *,
        colour: bool,
        start_s: float | None = None,
        end_s: float | None = None,
        rate_hz: float = DEFAULT_RATE_HZ,
    ) -> None:
        self.path, self.rate_hz, self._colour = Path(folder), rate_hz, colour
        if not 0 < rate_hz < np.inf:
            raise InputError(f"the frame rate must be above 0, not {rate_hz:g}")
        span, files = Span(start_s, end_s), picture_files(folder)
        if not files:
            raise InputError(f"{folder}: the folder holds no pictures or videos; its subfolders are not searched")
        self._files = {
            index: file
            for index, file in enumerate(files)
            if span.has_begun(index / rate_hz) and not span.has_ended(index / rate_hz)
        }
        if not self._files:
            raise span.missed(folder, (len(files) - 1) / rate_hz)
        self.expected_frames = len(self._files)

    def close(self) -> None:
        """No file stays open between frames."""

    def __iter__(self) -> Iterator[Frame]:
        shape = None
        for index, file in self._files.items():
            pixels = read_picture(file, colour=self._colour)
            shape = shape or pixels.shape
            if pixels.shape != shape:
                raise InputError(
                    f"{file}: is {pixels.shape[1]}x{pixels.shape[0]} pixels, but the sequence began at "
                    f"{shape[1]}x{shape[0]}. `mv3dclm detect` fits unrelated pictures."
                )
            yield Frame(index + 1, index / self.rate_hz, pixels)
