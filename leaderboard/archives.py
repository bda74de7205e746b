"""An entry's predictions as one file to download."""

import io
from collections.abc import Mapping
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd

from affectbench.tables.writing import csv_bytes


def zipped_predictions(by_seed: Mapping[int, pd.DataFrame]) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for seed, predictions in by_seed.items():
            archive.writestr(f"seed-{seed}.csv", csv_bytes(predictions))
    return content.getvalue()
