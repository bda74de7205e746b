import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import affectbench
from benchmark.fixtures.emobox_lists import clip, cross_validation, write_checkout
from benchmark.fixtures.label_files import hume_labels, write_hume
from tests.support.manual import output_of, run_page


def test_corpora(tmp_path):
    write_hume(tmp_path / "corpora/A-VB", labels := hume_labels(scale=0.01))
    with tarfile.open(tmp_path / "hi_kia.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(affectbench.write_miniature("hi-kia", tmp_path / "hi_kia"), "hi_kia")
    folds = [[clip(f"{speaker}a01Wa", "a"), clip(f"{speaker}a01Ta", "s")] for speaker in ("03", "08")]
    write_checkout(tmp_path / "EmoBox", "emodb", cross_validation(*folds))
    (tmp_path / "corpora/emodb").mkdir()
    for each, sound in zip([*folds[0], *folds[1]], (tmp_path / "hi_kia/wav").iterdir(), strict=False):
        (tmp_path / f"corpora/emodb/{each['key']}.wav").write_bytes(sound.read_bytes())

    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        fill = {"fetch hi-kia": f"fetch hi-kia --url http://127.0.0.1:{mirror.server_port}/hi_kia.tar.gz"}
        run_page("docs/corpora.md", tmp_path, fill, HOME=tmp_path)
        mirror.shutdown()

    listed = affectbench.list_corpora().set_index("corpus")
    assert listed["clips"]["hume-vb"] == len(labels)
    assert listed["audio"][["hi-kia", "emobox-emodb"]].tolist() == [128, 4]
    assert listed["tasks"]["emobox-emodb"] == "emobox-emodb"


def test_store(desk, postgres, postgres_database):
    desk.clone()
    clips = len(list(desk.emodb().iterdir()))
    fill = {"postgresql://USER:PASSWORD@HOST/DATABASE": postgres.url(postgres_database)}
    results = desk.run_page("docs/store.md", fill, AFFECTBENCH_DATABASE_URL="")
    assert f"emodb: {clips} clips" in output_of(results, "data import")
    assert affectbench.describe_task("emodb-loso").splits and not list(desk.folder.glob("workspace/*.db"))
