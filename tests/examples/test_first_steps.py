import tomllib

import numpy as np
import soundfile

import affectbench
from tests.support.manual import cells, output_of, run_page

CLIP_NAMES = {
    "emodb": ("{speaker}b03{emotion}b", ["09", "11", "15"], "NW"),
    "ravdess": ("03-01-0{emotion}-01-01-01-0{speaker}", "12345", "12345678"),
    "urdu": ("SM{speaker}_F1_{emotion}01", "12345", "AHNS"),
    "ased": ("{emotion}-01-01-01-0{speaker}", "12345", ["n1", "f2", "h3", "s4", "a5"]),
    "turev": ("100{speaker}_{emotion}_beste", "123", ["kz", "sk", "mt", "hl"]),
    "nemo": (
        "EB{speaker}_{emotion}_1",
        "123",
        ["anger", "fear", "happiness", "neutral", "sadness", "surprised"],
    ),
}


def import_the_six_corpora(folder):
    """A few speakers of each. An emotion is a tone of its own pitch, in noise."""
    random, time = np.random.default_rng(0), np.arange(2000) / 16_000
    for corpus, (name, speakers, emotions) in CLIP_NAMES.items():
        (folder / corpus).mkdir()
        for speaker in speakers:
            for number, emotion in enumerate(emotions, 1):
                sound = 0.5 * np.sin(2 * np.pi * 900 * number * time) + random.normal(0, 0.01, len(time))
                path = folder / corpus / f"{name.format(speaker=speaker, emotion=emotion)}.wav"
                soundfile.write(path, sound, 16_000)
        affectbench.import_corpus(corpus, folder / corpus)


def test_your_extractor(tmp_path):
    import_the_six_corpora(tmp_path)
    # The bundled baselines fit only the whole corpora. This one always answers with the first class.
    for task in affectbench.describe_task("multilingual").subject.tasks:
        clips = affectbench.clips(task)
        affectbench.submit(task, clips[["id"]].assign(emotion=clips["emotion"][0]), "eGeMAPS")

    results = run_page("docs/your-extractor.md", tmp_path, LOKY_MAX_CPU_COUNT=1)

    assert cells(output_of(results, "affectbench board"), "2", "eGeMAPS")
    assert affectbench.board("multilingual").rows[0].score > 0.9
    assert "mine is ahead by" in output_of(results, "affectbench compare")
    assert tomllib.loads((tmp_path / "my-features/pyproject.toml").read_text())["project"]["entry-points"]


def test_python(tmp_path):
    assert "logmel/linear is ahead by" in output_of(run_page("docs/python.md", tmp_path), "import_corpus")
