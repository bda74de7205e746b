"""Small, made-up copies of EmoBox's repository."""

import json


def clip(key, emo, wav=None, **more):
    return {"key": key, "wav": f"downloads/x/{wav or key + '.wav'}", "emo": emo, "channel": 1, **more}


def write_checkout(root, corpus, folds, label_map=None):
    """`folds` has, for each fold, the clips of each list."""
    folder = root / "data" / corpus
    for number, lists in enumerate(folds, 1):
        (folder / f"fold_{number}").mkdir(parents=True, exist_ok=True)
        for part, clips in lists.items():
            lines = "".join(json.dumps(each) + "\n" for each in clips)
            (folder / f"fold_{number}" / f"{corpus}_{part}_fold_{number}.jsonl").write_text(lines)
    (folder / "label_map.json").write_text(json.dumps(label_map or {"a": "Angry", "s": "Sad"}))
    return root


def cross_validation(*tests):
    """Folds that each train on the clips which the others test."""
    return [
        {"test": test, "train": [each for other in tests if other is not test for each in other]}
        for test in tests
    ]
