"""The command line's grammar."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from pathlib import Path

from qjax import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="qjax", description="Light-cone feature selection and coreset clustering."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    select = commands.add_parser("select", help="rank a table's columns and choose some")
    _add_table(select)
    select.add_argument(
        "--target",
        metavar="COLUMN",
        help="a name or a position, from 0; -1 is the last (default: the column named target)",
    )
    select.add_argument(
        "--target-kind", choices=["classes", "numbers"], help="default: judged from the values"
    )
    grouping = select.add_mutually_exclusive_group()
    grouping.add_argument(
        "--groups",
        metavar="COLUMN",
        help="rows with one value in it, such as a patient's visits, are held out together "
        "(default: an identifier that recurs)",
    )
    grouping.add_argument(
        "--no-groups",
        dest="groups",
        action="store_const",
        const=False,
        help="do not group by an identifier that recurs",
    )
    select.add_argument(
        "--alpha",
        type=float,
        metavar="A",
        help="the chance of calling any unrelated column relevant (default: 0.01)",
    )
    select.add_argument(
        "--select",
        type=_how_many,
        default="auto",
        metavar="auto|all|N",
        help="a compact subset of the relevant columns (default), all of them, or the N best",
    )
    select.add_argument("--kernel", choices=["projected", "fisher"], default="projected")
    select.add_argument(
        "--method",
        choices=["held-out", "paper"],
        default="held-out",
        help="test columns on held-out rows, or keep those that the paper's score puts over "
        "--threshold",
    )
    select.add_argument("--threshold", type=float, help="of --method paper (default: 0.1)")
    select.add_argument("--depth", type=int, help="circuit layers (default: 2; the paper's, 3)")
    _add_fitting(select, "the model, results.json and report.html")

    cluster = commands.add_parser("cluster", help="cluster a table's rows with coresets and QAOA")
    _add_table(cluster)
    cluster.add_argument("--clusters", type=int, default=2, metavar="K", help="default: 2")
    cluster.add_argument(
        "--coreset-size", type=int, metavar="M", help="default: 10; on a backend, 8 at most"
    )
    cluster.add_argument(
        "--method",
        choices=["microclusters", "paper"],
        default="microclusters",
        help="paper: its sampled coreset, order-0 Hamiltonian and one layer, with no refinement",
    )
    cluster.add_argument(
        "--refine",
        action=BooleanOptionalAction,
        help="improve the QAOA cuts by classical steps (default: yes, except with --method paper)",
    )
    cluster.add_argument("--solver", choices=["qaoa", "exact"], default="qaoa")
    cluster.add_argument("--depth", type=int, help="QAOA layers (default: 4; on a backend, 1)")
    cluster.add_argument("--shots", type=int, help="in each round (default: 1024)")
    cluster.add_argument(
        "--backend", metavar="NAME", help="an IBM device, or a local noisy one such as fake_rome"
    )
    cluster.add_argument("--yes", action="store_true", help="use a real device without asking")
    _add_fitting(cluster, "the model, labels.csv, results.json and plots")

    predict = commands.add_parser("predict", help="apply a saved model to a table, and print CSV")
    predict.add_argument("model", metavar="MODEL", type=Path, help="an --out folder, or its model")
    _add_table(predict)
    return parser


def _add_table(parser: ArgumentParser) -> None:
    parser.add_argument(
        "table",
        metavar="TABLE",
        help="delimited text, ARFF, libsvm, .xlsx, .parquet or .npy; or breast-cancer, wine, "
        "iris, digits or diabetes",
    )
    parser.add_argument(
        "--header", action=BooleanOptionalAction, help="default: judged from the first rows"
    )
    parser.add_argument("--sheet", help="of a workbook (default: the fullest)")
    parser.add_argument("--encoding", help="of a text file, such as cp1252 (default: UTF-8)")


def _add_fitting(parser: ArgumentParser, saved: str) -> None:
    for flag, purpose in (("--ignore", "to leave out"), ("--keep", "that are not identifiers")):
        parser.add_argument(
            flag,
            nargs="+",
            action="extend",
            default=[],
            metavar="COLUMN",
            help=f"columns {purpose}",
        )
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"save {saved} there")
    parser.add_argument("--overwrite", action="store_true", help="replace those files in DIR")


def _how_many(text: str) -> str | int:
    if text in ("auto", "all"):
        return text
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"expected auto, all or a count from 1, got {text!r}")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise ArgumentTypeError(f"expected a whole number from 0 to {2**32 - 1}, got {text!r}")
    return int(text)
