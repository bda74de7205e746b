import random
from functools import cache

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from affectbench.base.errors import Refused
from affectbench.corpora.audio_files import find_audio
from affectbench.features.audio import decoding
from affectbench.features.audio.waveforms import read_audio
from tests.support.audio_formats import (
    RATE,
    by_ffmpeg,
    by_libsndfile,
    mp3_without_xing,
    saved,
    sweep,
    with_data_size,
)

SIGNAL = sweep()
ID3V1 = b"TAG" + b"a title".ljust(125, b"\0")
APE = b"APETAGEX" + bytes(24) + b"Title\0a title" * 20
WRITERS = {
    "plain.wav": lambda x: by_libsndfile(x, "WAV"),
    "adpcm.wav": lambda x: by_libsndfile(x, "WAV", "MS_ADPCM"),
    "rf64.wav": lambda x: by_libsndfile(x, "RF64"),
    "sphere.wav": lambda x: by_libsndfile(x, "NIST"),
    "mp3-inside.wav": lambda x: by_ffmpeg(x, "wav", "libmp3lame"),
    "plain.aiff": lambda x: by_libsndfile(x, "AIFF"),
    "plain.au": lambda x: by_libsndfile(x, "AU"),
    "plain.caf": lambda x: by_libsndfile(x, "CAF"),
    "plain.w64": lambda x: by_libsndfile(x, "W64"),
    "plain.flac": lambda x: by_libsndfile(x, "FLAC"),
    "piped.flac": lambda x: by_ffmpeg(x, "flac", "flac", pipe=True),
    "xing.mp3": lambda x: by_ffmpeg(x, "mp3", "libmp3lame"),
    "no-xing.mp3": mp3_without_xing,
    "vorbis.ogg": lambda x: by_libsndfile(x, "OGG"),
    "flac-inside.ogg": lambda x: by_ffmpeg(x, "ogg", "flac"),
    "plain.opus": lambda x: by_ffmpeg(x, "ogg", "libopus"),
    "plain.m4a": lambda x: by_ffmpeg(x, "ipod", "aac"),
    "adts.m4a": lambda x: by_ffmpeg(x, "adts", "aac"),
    "video.mp4": lambda x: by_ffmpeg(x, "mp4", "aac", video=True),
    "fragments.mp4": lambda x: by_ffmpeg(x, "mp4", "aac", pipe=True, movflags="frag_keyframe+empty_moov"),
    "video.avi": lambda x: by_ffmpeg(x, "avi", "pcm_s16le", video=True),
    "plain.webm": lambda x: by_ffmpeg(x, "webm", "libopus"),
    "live.webm": lambda x: by_ffmpeg(x, "webm", "libopus", pipe=True),
    "webm-misnamed.wav": lambda x: by_ffmpeg(x, "webm", "libopus"),
}


@cache
def content_of(name):
    return WRITERS[name](SIGNAL)


def assert_holds(waveform, *signals):
    """Each signal is there from start to end. A lossy encoder adds a little silence around it."""
    spare = len(waveform) - sum(map(len, signals))
    assert 0 <= spare <= 0.1 * RATE * len(signals)
    for signal in signals:
        start = correlate(waveform[: len(signal) + spare], signal, "valid").argmax()
        heard, waveform = np.split(waveform[start:], [len(signal)])
        assert np.std(heard - signal) < 0.15 * np.std(signal)
        assert np.std(heard[-2000:] - signal[-2000:]) < 0.15 * np.std(signal)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_heard_whole(tmp_path, name):
    assert_holds(read_audio(saved(tmp_path / name, content_of(name)), RATE), SIGNAL)


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_off_file_is_refused_by_name(tmp_path, name):
    content = content_of(name)
    for end in (0, 5, 30, len(content) // 2 + 1, *random.Random(0).sample(range(len(content) * 9 // 10), 4)):
        with pytest.raises(Refused, match=f"{name}: (is cut off|is damaged|cannot be read|holds no samples)"):
            read_audio(saved(tmp_path / name, content[:end]), RATE)


def test_a_flac_or_ogg_that_stops_between_two_frames_is_cut_off(tmp_path):
    flac, ogg = content_of("plain.flac"), content_of("vorbis.ogg")
    for content in (flac[: flac.rindex(b"\xff\xf8\xca")], ogg[: ogg.rindex(b"OggS")]):
        with pytest.raises(Refused, match="is cut off"):
            read_audio(saved(tmp_path / "a", content), RATE)


@pytest.mark.parametrize("name", ["vorbis.ogg", "plain.opus", "xing.mp3", "no-xing.mp3"])
def test_files_joined_end_to_end_give_both_parts(tmp_path, name):
    second = sweep(2)[::-1].copy()
    tag = ID3V1 if name.endswith("mp3") else b""
    path = saved(tmp_path / name, content_of(name) + tag + WRITERS[name](second) + tag)
    assert_holds(read_audio(path, RATE), SIGNAL, second)


@pytest.mark.parametrize("name", ["xing.mp3", "no-xing.mp3", "plain.wav", "vorbis.ogg", "plain.m4a"])
@pytest.mark.parametrize("ending", [ID3V1, APE + ID3V1, bytes(3000), b"some text"], ids=range(4))
def test_tags_and_padding_after_the_audio_change_nothing(tmp_path, name, ending):
    clean = read_audio(saved(tmp_path / name, content_of(name)), RATE)
    np.testing.assert_array_equal(read_audio(saved(tmp_path / name, content_of(name) + ending), RATE), clean)


@pytest.mark.parametrize("size", [0, 0x7FFF_F000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF, "the file's"])
def test_a_wav_without_a_true_size_gives_the_clean_files_samples(tmp_path, size):
    clean = saved(tmp_path / "clean.wav", content_of("plain.wav"))
    size = clean.stat().st_size if size == "the file's" else size
    piped = saved(tmp_path / "piped.wav", with_data_size(clean.read_bytes(), size))
    np.testing.assert_array_equal(read_audio(piped, 16_000), read_audio(clean, 16_000))


def test_a_flac_or_wav_from_a_pipe_gives_the_clean_files_samples(tmp_path):
    for container, codec in (("flac", "flac"), ("wav", "pcm_s24le")):
        clean = saved(tmp_path / "clean", by_ffmpeg(SIGNAL, container, codec))
        piped = saved(tmp_path / "piped", by_ffmpeg(SIGNAL, container, codec, pipe=True))
        np.testing.assert_array_equal(read_audio(piped, RATE), soundfile.read(clean, dtype="float32")[0])


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda: with_data_size(content_of("plain.wav"), 4096), "more audio than its header"),
        (lambda: content_of("plain.wav") * 2, "more audio than its header"),
        (lambda: content_of("plain.flac") * 2, "more audio than its header"),
        (lambda: content_of("xing.mp3") + by_libsndfile(SIGNAL, "MP3", rate=16_000), "changes its rate"),
        (lambda: content_of("vorbis.ogg") + by_libsndfile(SIGNAL, "OGG", rate=16_000), "changes its rate"),
        (lambda: by_ffmpeg(SIGNAL, "mp4", "aac", tracks=2), "2 audio tracks"),
        (lambda: by_ffmpeg(SIGNAL, "mp4", "aac", tracks=0, video=True), "0 audio tracks"),
    ],
)
def test_a_file_that_is_not_one_plain_recording_is_refused(tmp_path, write, reason):
    with pytest.raises(Refused, match=reason):
        read_audio(saved(tmp_path / "a", write()), RATE)


@pytest.mark.parametrize("name", ["piped.flac", "no-xing.mp3", "live.webm", "plain.m4a"])
def test_too_long_a_file_is_refused_before_any_of_it_is_decoded(tmp_path, name, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_CLIP_SECONDS", 2)
    monkeypatch.delattr(decoding, "_frames")
    with pytest.raises(Refused, match="the limit for a clip"):
        read_audio(saved(tmp_path / name, content_of(name)), RATE)


@pytest.mark.parametrize("suffix", ["mp3", "m4a", "webm", "m3u8", "ffconcat"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_a_playlist_is_not_followed(tmp_path, suffix, playlist):
    saved(tmp_path / "other.mp3", content_of("xing.mp3"))
    with pytest.raises(Refused, match="cannot be read as audio"):
        read_audio(saved(tmp_path / f"list.{suffix}", playlist.encode()), RATE)


def test_a_files_name_is_never_taken_for_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "concat:other.m4a", content_of("plain.m4a"))
    assert_holds(read_audio("concat:other.m4a", RATE), SIGNAL)


def test_a_folder_is_searched_for_the_formats_of_phones_and_browsers(tmp_path):
    paths = [saved(tmp_path / name, content_of(name)) for name in ("plain.m4a", "plain.webm", "video.mp4")]
    assert sorted(find_audio(tmp_path)) == paths


def test_a_tag_that_is_not_utf_8_is_passed_over(tmp_path):
    plain = by_ffmpeg(SIGNAL, "webm", "libopus", rate=48_000)
    assert b"Lavf" in plain  # The muxer's name, which stands in a tag.
    tagged = saved(tmp_path / "tagged.webm", plain.replace(b"Lavf", b"L\xe9\xffv"))
    np.testing.assert_array_equal(
        read_audio(tagged, RATE), read_audio(saved(tmp_path / "plain.webm", plain), RATE)
    )
