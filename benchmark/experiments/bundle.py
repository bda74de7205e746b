"""Write the entries of the recipe `baselines` into the package: python bundle.py WORKSPACE

Their probabilities are left out, because with them the files would be five times as large.
"""

import shutil
import sys

import pandas as pd

import affectbench
from affectbench.actions.data.baselines import baselines_folder

if __name__ == "__main__":
    workspace = sys.argv[1]
    shutil.rmtree(baselines_folder(), ignore_errors=True)
    for suite in ("multilingual", "cross-lingual"):
        board = affectbench.board(suite, workspace=workspace)
        for task in board.tasks:
            for row in board.rows:
                folder = affectbench.export_entry(
                    task.name, row.label, to=baselines_folder(), workspace=workspace
                )
                for file in folder.glob("*.csv"):
                    pd.read_csv(file, usecols=["id", "emotion"], dtype=str).to_csv(file, index=False)
