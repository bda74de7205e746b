"""Telling an MP3's frames from the tags and the padding that can lie between and after them."""

import re

MAX_FRAME_SAMPLES = 1152
TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_MPEG_RATES = {3: (44_100, 48_000, 32_000), 2: (22_050, 24_000, 16_000), 0: (11_025, 12_000, 8000)}
"""By the version bits of a frame's header, which are 3 for MPEG-1."""
_FRAME_START = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")


def frame_bytes(header: bytes) -> int:
    r"""The size of the MP3 frame that begins so, or 0 if the bytes do not tell.

    >>> frame_bytes(b"\xff\xfb\x90\x00")  # 128 kbit/s at 44.1 kHz
    417
    """
    if len(header) < 3 or not _FRAME_START.match(header):
        return 0
    version, rate = header[1] >> 3 & 3, header[2] >> 2 & 3
    if rate == 3 or header[2] >> 4 in (0, 15):
        return 0
    samples, kilobits = (1152, _MPEG1_KILOBITS) if version == 3 else (576, _MPEG2_KILOBITS)
    padding = header[2] >> 1 & 1
    return samples * kilobits[header[2] >> 4] * 125 // _MPEG_RATES[version][rate] + padding


def holds_frames(content: bytes) -> bool:
    """Whether three frames follow each other somewhere. A picture in a tag can look like one by chance."""
    for match in _FRAME_START.finditer(content):
        at, found = match.start(), 0
        while size := frame_bytes(content[at : at + 3]):
            at, found = at + size, found + 1
            if found == 3:
                return True
    return False


def without_filler(packet: bytes) -> bytes:
    """FFmpeg hands over whatever lies before a frame in one packet with that frame.

    Tags and padding are dropped, as is anything after the last frame. Damage stays, for the decoder to refuse.
    """
    if packet.startswith(b"\xff"):
        return packet
    for match in _FRAME_START.finditer(packet):
        at = match.start()
        if frame_bytes(packet[at : at + 3]) == len(packet) - at:
            return packet[at:] if packet.startswith((*TAGS, bytes(4))) else packet
    return b""
