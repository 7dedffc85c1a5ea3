import shutil
import subprocess
from fractions import Fraction

import av
import pytest


@pytest.fixture
def encode(tmp_path):
    """Write RGB frames with PyAV alone."""

    def encode(name, frames, codec="libx264", layout="yuv420p", *, times_ms=None, prepare=None, muxer=None):
        path = tmp_path / name
        with av.open(path, "w", container_options=muxer) as container:
            stream = container.add_stream(codec, 25)
            stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
            stream.cctx.pix_fmt, stream.cctx.gop_size, stream.cctx.thread_count = layout, 10, 1
            stream.cctx.time_base = tick_s = Fraction(1, 1000 if times_ms else 25)
            if prepare:
                prepare(stream)
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                if layout.startswith("yuv"):
                    frame = frame.reformat(format=layout, dst_color_range="JPEG" if "j" in layout else "MPEG")
                frame.pts, frame.time_base = times_ms[index] if times_ms else index, tick_s
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return encode


@pytest.fixture
def screen():
    """The environment variables of a virtual screen."""
    pytest.importorskip("tkinter")
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield {"DISPLAY": f":{int(server.stdout.readline())}"}
        server.terminate()
