import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from mv3dclm.errors import InputError
from mv3dclm.media.paths import natural_key
from mv3dclm.media.pictures import picture_files, read_picture, write_picture
from mv3dclm.media.sources import open_source

STORED_BY_ORIENTATION = {
    1: lambda shown: shown,
    2: np.fliplr,
    3: lambda shown: np.rot90(shown, 2),
    4: np.flipud,
    5: lambda shown: shown.swapaxes(0, 1),
    6: np.rot90,
    7: lambda shown: np.rot90(shown, 2).swapaxes(0, 1),
    8: lambda shown: np.rot90(shown, -1),
}


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", STORED_BY_ORIENTATION)
def test_exif_orientations(tmp_path, picture, orientation, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    path = tmp_path / f"顔 é{suffix}"
    Image.fromarray(STORED_BY_ORIENTATION[orientation](picture)).save(path, exif=exif)
    assert np.abs(read_picture(path, colour=True) - picture.astype(int)).mean() < 4


@pytest.mark.parametrize(("mode", "suffix"), [("CMYK", ".tif"), ("CMYK", ".jpg"), ("RGBA", ".png"), ("P", ".png")])
def test_colour_modes(tmp_path, picture, mode, suffix):
    Image.fromarray(picture).convert(mode, palette=Image.Palette.ADAPTIVE).save(path := tmp_path / f"a{suffix}")
    assert np.abs(read_picture(path, colour=True) - picture.astype(int)).mean() < 2
    assert np.abs(read_picture(path, colour=False) - picture @ [0.299, 0.587, 0.114]).mean() < 2


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bits_are_scaled(tmp_path, suffix):
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16)
    Image.fromarray(ramp * 257).save(path := tmp_path / f"a{suffix}")
    assert_array_equal(read_picture(path, colour=False), ramp)
    assert_array_equal(read_picture(path, colour=True), np.dstack([ramp] * 3))


def test_transparent_pixels_hide_their_colour(tmp_path):
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(path := tmp_path / "a.png")
    assert (read_picture(path, colour=True) == 128).all()


@pytest.mark.parametrize("size_px", [(17_000, 10), (10_000, 10_000), (60_000, 60_000)])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, size_px):
    write_picture(path := tmp_path / "a.png", np.zeros((1, 1), np.uint8))
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", *size_px)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"a\.png.*past the limit"):
        read_picture(path, colour=False)


def test_a_cut_picture_is_refused(tmp_path, picture):
    write_picture(path := tmp_path / "a.jpg", picture)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match=r"a\.jpg.*damaged"):
        read_picture(path, colour=False)


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["PNG", "JPEG", "BMP", "WEBP", "PPM"]), st.integers(0, 200), st.binary(min_size=1, max_size=2))
def test_a_damaged_picture_is_read_or_refused(tmp_path, picture, format, offset, junk):
    Image.fromarray(picture).save(file := io.BytesIO(), format)
    data = bytearray(file.getvalue())
    data[offset : offset + len(junk)] = junk
    (path := tmp_path / "a").write_bytes(data)
    try:
        assert read_picture(path, colour=False).dtype == np.uint8
    except InputError as error:
        assert str(error).startswith(str(path))


def test_a_folder_is_a_sequence_in_numeric_order(tmp_path):
    for number in (10, 9, 1, 100, 2):
        write_picture(tmp_path / f"frame{number}.png", np.full((4, 6), number, np.uint8))
    (tmp_path / "._frame1.png").touch()
    assert len(picture_files(tmp_path)) == 5
    with open_source(tmp_path, colour=False, start_s=0.1, end_s=0.4, picture_rate_hz=10) as source:
        frames = list(source)
    assert [(frame.number, frame.pixels[0, 0]) for frame in frames] == [(2, 2), (3, 9), (4, 10)]
    assert_allclose([frame.time_s for frame in frames], [0.1, 0.2, 0.3])
    assert source.expected_frames == 3


def test_a_sequence_needs_pictures_of_one_size(tmp_path, picture):
    with pytest.raises(InputError, match="holds no pictures"):
        open_source(tmp_path, colour=False)
    write_picture(tmp_path / "1.png", picture)
    write_picture(tmp_path / "2.png", picture[:20])
    with pytest.raises(InputError, match=r"2\.png: is 64x20"):
        list(open_source(tmp_path, colour=False))


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(), st.text(), st.integers(0, 10**9), st.integers(1, 10**9))
def test_any_names_sort_by_their_numbers(name, other, number, step):
    assert natural_key(f"{name}_{number}.png") < natural_key(f"{name}_{number + step}.png")
    assert (natural_key(name) <= natural_key(other) <= natural_key(name)) == (name == other)
