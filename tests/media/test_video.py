import re
import time
import wave
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mv3dclm.errors import InputError
from mv3dclm.media.sources import open_source, video_files
from mv3dclm.media.truncation import declared_bytes
from mv3dclm.media.video import Video

BT601 = [0.299, 0.587, 0.114]
CONTAINERS = [
    ("a.mp4", "libx264", {"movflags": "faststart"}),
    ("a.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
    ("a.mkv", "libx264", None),
    ("a.webm", "libvpx", None),
    ("a.avi", "mpeg4", None),
    ("a.avi", "libx264", None),
    ("a.wmv", "wmv2", None),
    ("a.flv", "flv", None),
    ("a.ts", "libx264", None),
    ("a.mpg", "mpeg2video", None),
]


def read(path, colour=False, **span):
    with Video(path, colour=colour, **span) as video:
        return list(video)


def read_damaged(path):
    frames = []
    with pytest.raises(InputError) as caught, Video(path, colour=False) as video:
        for frame in video:
            frames.append(frame)
    return frames, str(caught.value)


def noise(count):
    return np.random.default_rng(0).integers(0, 256, (count, 48, 64, 3), np.uint8)


def difference(pixels, expected):
    assert pixels.shape == expected.shape and pixels.dtype == np.uint8 and pixels.flags.c_contiguous
    return np.abs(pixels - expected.astype(float)).mean()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_display_matrices(encode, picture, turns, mirrored):
    stored = np.ascontiguousarray(np.rot90(picture[:, ::-1] if mirrored else picture, -turns))
    path = encode("a.mp4", [stored], prepare=lambda stream: stream.set_display_rotation(90 * turns, mirrored))
    (frame,) = read(path, colour=True)
    assert difference(frame.pixels, picture) < 4
    assert difference(frame.grey, picture @ BT601) < 2


def test_wide_pixels_are_made_square_before_turning(encode, picture):
    def prepare(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    (frame,) = read(encode("a.mp4", [picture[:, ::2].copy()], prepare=prepare))
    assert difference(frame.pixels, np.rot90(picture @ BT601)) < 3


@pytest.mark.parametrize(
    ("codec", "layout"),
    [
        *(("ffv1", layout) for layout in ("yuv420p", "yuv444p", "yuv420p10le", "gray", "gray16le", "bgr0")),
        *(("mjpeg", "yuvj420p"), ("png", "rgb24"), ("rawvideo", "yuyv422"), ("rawvideo", "nv12")),
    ],
)
def test_layouts_give_full_range_grey_at_odd_sizes(encode, picture, codec, layout):
    odd = picture[:47, : 62 if codec == "rawvideo" else 63].copy()
    path = encode("a.mov" if codec == "png" else "a.mkv", [odd], codec, layout)
    (grey,), (colour,) = read(path), read(path, colour=True)
    assert difference(grey.pixels, odd @ BT601) < 2.5
    assert difference(colour.pixels, np.dstack([odd @ BT601] * 3) if "gray" in layout else odd) < 4
    assert_array_equal(colour.grey, grey.pixels)


def test_times_are_the_containers_counted_from_the_first_frame(encode):
    times_ms = [1500, 1540, 1620, 1628, 1900, 4000, 4033]
    frames = read(encode("a.mkv", noise(7), times_ms=times_ms))
    assert [frame.number for frame in frames] == [1, 2, 3, 4, 5, 6, 7]
    assert_allclose([frame.time_s for frame in frames], np.subtract(times_ms, 1500) / 1000, atol=1e-6)


def test_a_bare_stream_has_even_times(encode):
    assert_allclose([frame.time_s for frame in read(encode("a.h264", noise(12)))], np.arange(12) / 25, atol=1e-4)


def test_a_span_keeps_the_numbers_of_the_whole_video(encode):
    path = encode("a.mp4", noise(30))
    with Video(path, colour=False, start_s=0.4, end_s=0.6) as video:
        assert (video.rate_hz, video.expected_frames) == (25, 5)
        part = list(video)
    for frame, whole in zip(part, read(path)[10:15], strict=True):
        assert (frame.number, frame.time_s) == (whole.number, whole.time_s)
        assert_array_equal(frame.pixels, whole.pixels)
    with pytest.raises(InputError, match=r"no frame lies.*1\.160 s"):
        read(path, start_s=5)
    with pytest.raises(InputError, match="before the end"):
        read(path, start_s=1, end_s=0.5)


def test_joined_recordings_keep_one_size_and_one_clock(encode, picture, tmp_path):
    parts = encode("a.h264", [picture] * 20), encode("b.h264", [picture[:, 16:48].copy()] * 20)
    (joined := tmp_path / "joined.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = read(joined)
    assert_allclose([frame.time_s for frame in frames], np.arange(40) / 25, atol=1e-4)
    assert difference(frames[-1].pixels, np.pad(picture[:, 16:48] @ BT601, ((0, 0), (16, 16)))) < 2


@pytest.mark.parametrize(("name", "codec", "muxer"), CONTAINERS)
def test_a_cut_file_gives_its_sound_frames_and_then_an_error(encode, name, codec, muxer):
    # Frames so large that each has a packet, and so a time, of its own in an MPEG program stream.
    path = encode(name, np.tile(noise(40), (1, 4, 4, 1)) if name == "a.mpg" else noise(40), codec, muxer=muxer)
    whole = read(path)
    assert_allclose([frame.time_s for frame in whole], np.arange(40) / 25, atol=1e-3)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    frames, message = read_damaged(path)
    assert 10 < len(frames) < 35
    assert str(path) in message and f"last frame read is {len(frames)}," in message
    for frame, sound in zip(frames, whole, strict=False):
        assert_array_equal(frame.pixels, sound.pixels)


@pytest.mark.parametrize(("name", "codec", "muxer"), [CONTAINERS[0], CONTAINERS[2], CONTAINERS[4]])
def test_a_cut_between_two_packets_is_noticed(encode, name, codec, muxer):
    path = encode(name, noise(40), codec, muxer=muxer)
    with av.open(path) as container:
        packet = list(container.demux())[-4]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size])
    assert "damaged" in read_damaged(path)[1]


@pytest.mark.parametrize(("name", "codec", "muxer"), [CONTAINERS[0], CONTAINERS[2], CONTAINERS[4]])
def test_an_unfinished_download_of_full_size_is_noticed(encode, name, codec, muxer):
    path = encode(name, noise(80), codec, muxer=muxer)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 3].ljust(len(data), b"\0"))
    assert "damaged" in read_damaged(path)[1]


@pytest.mark.parametrize(("name", "codec", "muxer"), CONTAINERS[2:5])
def test_a_hole_in_the_middle_is_not_skipped(encode, name, codec, muxer):
    path = encode(name, noise(60), codec, muxer=muxer)
    data = path.read_bytes()
    third = len(data) // 3
    path.write_bytes(data[:third] + bytes(third) + data[2 * third :])
    frames, message = read_damaged(path)
    assert 5 < len(frames) < 25 and "damaged" in message


def test_an_alpha_channel_at_an_uneven_rate_is_no_hole(tmp_path):
    with av.open(path := tmp_path / "a.webm", "w") as container:
        stream = container.add_stream("libvpx-vp9", 25, {"lossless": "1", "deadline": "realtime"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 64, 48, "yuva420p"
        for tick, pixels in zip((0, 1, 2, 30, 31), noise(5), strict=True):
            frame = av.VideoFrame.from_ndarray(np.dstack([pixels, pixels[..., 0]]), "rgba")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert len(read(path)) == 5


def test_a_capture_may_start_between_keyframes(encode):
    path = encode("a.ts", noise(40))
    data = path.read_bytes()
    path.write_bytes(data[len(data) // 188 // 8 * 188 :])
    assert 25 < len(read(path)) < 36


def test_a_recording_without_a_stated_size_is_sound(encode):
    assert len(read(encode("a.webm", noise(12), "libvpx", muxer={"live": "1"}))) == 12


def test_sound_may_outlast_the_pictures(encode):
    def add_sound(stream):
        sound = stream.container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 40_000), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        stream.container.mux(sound.encode(frame))

    assert len(read(encode("a.mkv", noise(5), prepare=add_sound))) == 5


@pytest.mark.parametrize("name", ["顔 é 1.mp4", "take%d.mp4", "concat:a.mp4", "file:a.mp4", "-a.mp4"])
def test_any_name_is_a_file(encode, picture, tmp_path, monkeypatch, name):
    try:
        encode("plain.mp4", [picture]).rename(tmp_path / name)
    except OSError:
        pytest.skip("the file system does not allow this name")
    monkeypatch.chdir(tmp_path)
    assert len(read(name)) == 1


def test_bad_files_get_one_line_with_the_name_and_the_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "junk.mp4").write_bytes(b"junk" * 500)
    (tmp_path / "notes.txt").write_text("some words\n" * 500)
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    causes = {
        "missing.mp4": "no such file",
        "empty.mp4": "is empty",
        "junk.mp4": "not a video",
        "notes.txt": "no video stream|not a video",
        "sound.wav": "no video stream",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=rf"^{re.escape(str(tmp_path / name))}: .*({cause}).*\Z"):
            Video(tmp_path / name, colour=False)


def test_frames_past_the_limit_are_refused_on_opening(encode, tmp_path):
    wide = encode("wide.mkv", [np.zeros((16, 16_400, 3), np.uint8)], "ffv1")
    (huge := tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 Ip C420\nFRAME\n" + bytes(100))
    for path in (wide, huge):
        with pytest.raises(InputError, match="past the limit"):
            Video(path, colour=False)


def test_decoding_stays_on_the_calling_thread(encode, picture):
    path = encode("a.mp4", [picture.repeat(10, axis=0).repeat(10, axis=1)] * 20)
    process_s, thread_s = time.process_time(), time.thread_time()
    read(path)
    assert time.process_time() - process_s < 1.2 * (time.thread_time() - thread_s) + 0.02


def test_a_folder_lists_its_videos(encode, picture, tmp_path):
    encode("take10.mp4", [picture])
    for name in ("Take2.MOV", "._take10.mp4", "take10.csv"):
        (tmp_path / name).touch()
    assert [path.name for path in video_files(tmp_path)] == ["Take2.MOV", "take10.mp4"]
    with open_source(Path(tmp_path, "take10.mp4"), colour=False) as source:
        assert isinstance(source, Video)


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from([b"", b"RIFF", bytes.fromhex("1a45dfa318538067")]), st.binary(max_size=40))
def test_any_header_has_a_declared_size(start, rest):
    assert declared_bytes(start + rest) >= 0
