"""The one reader of every table: predictions, labels, a user's corpus and precomputed features."""

from affectbench.tables.reading import TableSource, Upload, is_table, read_table, source_name, table_files
from affectbench.tables.table import Table, name_key

__all__ = [
    "Table",
    "TableSource",
    "Upload",
    "is_table",
    "name_key",
    "read_table",
    "source_name",
    "table_files",
]
