"""Recordings in the formats that people really have, made from a known signal."""

import io

import av
import numpy as np
import soundfile

RATE = 48_000


def sweep(seconds=3, rate=RATE):
    """A rising tone, in which no stretch is like another. Its noisy start makes a bitrate vary."""
    time = np.arange(round(seconds * rate)) / rate
    hiss = np.where(time < 0.5, np.random.default_rng(0).normal(0, 0.05, len(time)), 0)
    return (0.4 * np.sin(2 * np.pi * (200 + 150 * time) * time) + hiss).astype(np.float32)


class _Pipe:
    def __init__(self, file):
        self.write = file.write


def by_ffmpeg(signal, container, codec, *, rate=RATE, pipe=False, tracks=1, video=False, **options):
    file = io.BytesIO()
    with av.open(_Pipe(file) if pipe else file, "w", container, container_options=options) as output:
        picture = output.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        settings = {"abr": "1"} if codec == "libmp3lame" else {}
        streams = [output.add_stream(codec, rate, settings, layout="mono") for _ in range(tracks)]
        if picture:
            output.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode()])
        for stream in streams:
            stream.cctx.bit_rate = 96_000
            frame = av.AudioFrame.from_ndarray(signal[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, 0
            output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def by_libsndfile(signal, container, subtype=None, rate=RATE):
    file = io.BytesIO()
    soundfile.write(file, signal, rate, subtype, format=container)
    return file.getvalue()


def mp3_without_xing(signal):
    return by_ffmpeg(signal, "mp3", "libmp3lame", write_xing="0")


def with_data_size(wav, size):
    at = wav.index(b"data") + 4
    return wav[:at] + size.to_bytes(4, "little") + wav[at + 4 :]


def saved(path, content):
    path.write_bytes(content)
    return path
