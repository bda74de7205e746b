"""Writing a corpus under a condition, against extracting its eGeMAPS. Both are whole commands."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from affectbench.corpora.audio_files import find_audio
from benchmark.speed.timing import Ratio, best_of, command, recordings, report

_MOST_CLIPS = 1080


def measure() -> Iterator[Ratio]:
    for corpus in ("emodb", "emogator"):
        with TemporaryDirectory() as folder:
            yield from _ratios(corpus, Path(folder))


def _ratios(corpus: str, folder: Path) -> Iterator[Ratio]:
    def seconds_of(*words: object) -> float:
        return best_of(1, lambda: command(folder, *words))

    (folder / "audio").mkdir()
    for path in find_audio(recordings() / corpus)[:_MOST_CLIPS]:
        (folder / "audio" / path.name).symlink_to(path)
    command(folder, "data", "import", corpus, folder / "audio")
    extraction = seconds_of("extract", corpus, "--features", "egemaps")
    for condition in ("snr10", "reverb-snr10"):
        seconds = seconds_of("data", "distort", corpus, "--condition", condition, "--out", folder / condition)
        yield Ratio(f"data distort {corpus}, {condition}", "extracting its eGeMAPS", extraction, seconds)


if __name__ == "__main__":
    report(measure())
