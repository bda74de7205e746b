"""Label files of the real corpora's size and layout, with seeded random labels, and predictions for them."""

import numpy as np
import pandas as pd

from affectbench.corpora.builtin.hume_vb import COUNTRIES, LABEL_FILES, TYPES

HUME_SPLITS = {"Train": 19_990, "Val": 19_396, "Test": 19_815}
HUME_SPEAKERS_PER_SPLIT = 568
MSP_SPLITS = {
    "1.6": {"Train": 34_280, "Validation": 5_958, "Test": 10_124},
    "2.0": {"Train": 169_190, "Development": 34_399, "Test1": 46_294, "Test2": 14_822, "Test3": 3_200},
}
_TYPE_COUNTS = np.array([1845, 7104, 1366, 1347, 4940, 1348, 467, 1573])


def _splits(sizes, scale, random):
    """Each clip's split, and its position among the splits."""
    order = random.permutation(np.repeat(np.arange(len(sizes)), [round(n * scale) for n in sizes.values()]))
    return np.array(list(sizes))[order], order


def hume_labels(scale=1, seed=0):
    """File_ID, Split, Subject_ID, Country and every target, with Test filled in."""
    random = np.random.default_rng(seed)
    split, order = _splits(HUME_SPLITS, scale, random)
    speaker = order * HUME_SPEAKERS_PER_SPLIT + random.integers(HUME_SPEAKERS_PER_SPLIT, size=len(split))
    targets = [target for name, targets in LABEL_FILES.items() if name != "type_info" for target in targets]
    return pd.DataFrame(
        {
            "File_ID": [f"[{number:05}]" for number in range(len(split))],
            "Split": split,
            "Subject_ID": [f"Speaker_{number}" for number in speaker],
            "Country": np.array(COUNTRIES)[speaker % len(COUNTRIES)],
            "Voc_Type": random.choice(TYPES, len(split), p=_TYPE_COUNTS / _TYPE_COUNTS.sum()),
            **dict(zip(targets, random.beta(2, 4, (len(targets), len(split))).round(4), strict=True)),
        }
    )


def write_hume(folder, labels, files=(*LABEL_FILES, "data_info"), test_labels=False):
    """Write `labels` as folder/labels/NAME.csv for each name in `files`, and return `folder`."""
    (folder / "labels").mkdir(parents=True, exist_ok=True)
    for name in files:
        columns = list(LABEL_FILES.get(name, ("Subject_ID", "Country")))
        shown = labels[columns] if test_labels else labels.loc[labels["Split"] != "Test", columns]
        labels[["File_ID", "Split"]].join(shown).to_csv(folder / "labels" / f"{name}.csv", index=False)
    return folder


def msp_labels(release="1.6", scale=1, seed=0):
    """The consensus file's columns, Test3 included. Speakers are unequal, and a fifth of the clips have none."""
    random = np.random.default_rng(seed)
    split, order = _splits(MSP_SPLITS[release], scale, random)
    speaker = order * 1000 + random.geometric(1 / 60, len(split)) % 1000
    known = random.random(len(split)) > 0.2
    attributes = np.clip(random.normal(4, 1, (3, len(split))), 1, 7).round(1)
    return pd.DataFrame(
        {
            "FileName": [f"MSP-PODCAST_{n // 500 + 1:04}_{n % 500 + 1:04}.wav" for n in range(len(split))],
            "EmoClass": random.choice(list("ASHUFDCNOX"), len(split)),
            **dict(zip(("EmoAct", "EmoVal", "EmoDom"), attributes, strict=True)),
            "SpkrID": np.where(known, speaker.astype(str), "Unknown"),
            "Gender": np.where(known, np.array(["Female", "Male"])[speaker % 2], "Unknown"),
            "Split_Set": split,
        }
    )


def write_msp(folder, labels):
    """Write folder/Labels/labels_consensus.csv and folder/Partitions.txt, and return `folder`."""
    (folder / "Labels").mkdir(parents=True, exist_ok=True)
    labels[labels["Split_Set"] != "Test3"].to_csv(folder / "Labels" / "labels_consensus.csv", index=False)
    (folder / "Partitions.txt").write_text("".join(labels["Split_Set"] + "; " + labels["FileName"] + "\n"))
    return folder


def predictions_for(labels, split, targets, error=0.5, seed=0):
    """A submission for one split, in shuffled order.

    Numbers get noise of `error` standard deviations, and that share of the classes is drawn again.
    """
    random = np.random.default_rng(seed)
    in_split = labels["Split" if "Split" in labels else "Split_Set"] == split
    rows = labels.loc[in_split, [labels.columns[0], *targets]].sample(frac=1, random_state=seed)
    for target in targets:
        truth = rows[target].to_numpy()
        if truth.dtype.kind == "f":
            rows[target] = truth + random.normal(0, error * truth.std(), len(truth))
        else:
            rows[target] = np.where(random.random(len(truth)) < error, random.permutation(truth), truth)
    return rows.reset_index(drop=True)
