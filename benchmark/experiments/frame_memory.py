"""Peak memory of one `tc-gru` epoch on cached EmoGator frames: python frame_memory.py WORKSPACE CLIPS"""

import resource
import sys

import numpy as np

from affectbench.access.viewers import open_workspace
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from affectbench.training.heads.interface import Examples
from affectbench.training.heads.sequence.tc_gru import TcGru


def main(where: str, size: int) -> None:
    workspace = open_workspace(where)
    task, clips = workspace.catalogue.task("emogator"), workspace.manifest("emogator").clips[:size]
    (features,) = load_features("w2v2-base,layer=5")
    stream = features.open(clips, "frames", workspace.cache, Workers())
    labels = np.array([task.classes.index(name) for name in clips["emotion"]])
    TcGru(epochs=1).fit(Examples(task, (stream,), labels), None, [0]).predict([stream])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{len(clips)} clips, {stream.lengths().sum() * 768 * 4 / 2**20:.0f} MiB of frames: peak {peak:.0f} MiB"
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], int(sys.argv[2]))
