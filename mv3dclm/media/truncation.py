"""Missing parts of a video file that FFmpeg does not report.

It reads Matroska, and other containers that are cut between two packets, to a quiet end.
"""

import uuid
from pathlib import Path

from av import Packet

_HEADER_BYTES = 65_536
_FRAMING_BYTES = 1024  # Far more than the headers between two of Matroska's packets.
_EBML = bytes.fromhex("1a45dfa3")
_SEGMENT = bytes.fromhex("18538067")
_ASF = uuid.UUID("75b22630-668e-11cf-a6d9-00aa0062ce6c").bytes_le
_ASF_FILE_PROPERTIES = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le


def declared_bytes(header: bytes) -> int:
    """The least size of a Matroska, AVI or ASF file that starts so. 0 for others, and for unfinalised recordings."""
    if header.startswith(_EBML) and 0 < (segment := header.find(_SEGMENT)) < len(header) - 12:
        start = segment + len(_SEGMENT)
        length = 9 - header[start].bit_length()  # The leading zeros give the length of the number.
        unknown = (1 << 7 * length) - 1
        size = int.from_bytes(header[start : start + length]) & unknown
        return 0 if size == unknown else start + length + size
    if header.startswith(b"RIFF"):
        size = int.from_bytes(header[4:8], "little")
        return 0 if size == 0xFFFFFFFF else size  # Without the chunk's own 8 bytes, which some writers count.
    if header.startswith(_ASF) and 0 < (start := header.find(_ASF_FILE_PROPERTIES)) < len(header) - 88:
        broadcast = header[start + 88] & 1
        return 0 if broadcast else int.from_bytes(header[start + 40 : start + 48], "little")
    return 0


def is_cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        return declared_bytes(file.read(_HEADER_BYTES)) > path.stat().st_size


class SkipWatch:
    """FFmpeg skips from damage in Matroska to the next cluster. That shows as a jump in both bytes and time."""

    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._end_byte: int | None = None
        self._time_s = 0.0

    def skipped_before(self, packet: Packet) -> bool:
        """Call it with each packet of every stream."""
        if packet.pos is None or packet.pts is None:
            return False
        time_s = packet.pts * float(packet.time_base)
        start_byte = packet.pos if self._end_byte is None else self._end_byte
        skipped = packet.pos - start_byte > _FRAMING_BYTES and time_s - self._time_s > 2.5 * self._step_s
        # Laced packets share one position, and an alpha channel travels as side data.
        size = packet.size + sum(side.data_size for side in packet.iter_sidedata())
        self._end_byte, self._time_s = max(start_byte, packet.pos) + size, max(self._time_s, time_s)
        return skipped
