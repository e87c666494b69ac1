"""`qjax predict`."""

import sys
from argparse import Namespace

from qjax.analysis import TableModel
from qjax.tables import write_csv

from ._shared import MODEL_FILE, open_table, tell


def run(args: Namespace) -> None:
    path = args.model / MODEL_FILE if args.model.is_dir() else args.model
    model = TableModel.load(path, only_to_predict=True)
    # A row that is dropped would put every later prediction against the wrong one.
    table, _ = open_table(
        args, text=model.coding.text_columns if model.coding else (), keep_empty=True
    )
    predictions = model.predict(table, notify=tell)
    write_csv(predictions.round(dict.fromkeys(predictions.columns[1:], 6)), sys.stdout)
