"""`qjax predict`."""

import sys
from argparse import Namespace

import pandas as pd

import qjax
from qjax.tables import Coding, write_csv

from ._shared import MODEL_FILE, named, open_table, tell


def run(args: Namespace) -> None:
    path = args.model / MODEL_FILE if args.model.is_dir() else args.model
    model, metadata = qjax.load(path), qjax.load_metadata(path)
    if not hasattr(model, "predict") or not hasattr(model, "n_features_in_"):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a fitted predictor.")
    table, _ = open_table(args)
    if isinstance(metadata, dict) and "coding" in metadata:
        x, notes = Coding.from_json(metadata["coding"]).apply(table)
        tell(*notes)
    elif hasattr(model, "feature_names_in_"):
        x = table[named(table, model.feature_names_in_)].set_axis(model.feature_names_in_, axis=1)
    else:
        raise ValueError(f"{path} was fitted without column names, so none can be matched.")

    heading = "cluster" if hasattr(model, "cluster_centers_") else "prediction"
    predictions = pd.DataFrame({heading: model.predict(x)})
    if hasattr(model, "predict_proba"):
        names = [f"probability of {label}" for label in model.classes_]
        predictions[names] = model.predict_proba(x).round(6)
    write_csv(predictions, sys.stdout)
