"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

FORMATS = "CSV, TSV, xlsx, JSON, Parquet, CoNLL, fastText, text, a folder or a Hub data set."
Train = Annotated[Path | None, Argument(help=f"Labelled rows: {FORMATS}")]
Validation = Annotated[Path | None, Option(help="Labelled rows to serve the reward.")]
Unlabeled = Annotated[Path | None, Option(help="Texts from the same domain.")]
Source = Annotated[Path | None, Option(help="Rows from another domain.")]
TextColumns = Annotated[
    list[str] | None,
    Option("--text-column", metavar="NAME", help="The column of text. Repeat it to join several."),
]
PairColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column of a pair's second text.")
]
Task = Annotated[
    str | None,
    Option(help="classification, multi-label, regression or entities. By default it is inferred."),
]
LabelColumn = Annotated[str | None, Option(metavar="NAME", help="The column of labels.")]
Generators = Annotated[
    list[str] | None,
    Option(
        "--generator",
        metavar="G",
        help="A name from `l2a generators`, module:Name or file.py:Name. May be repeated.",
    ),
]
Protect = Annotated[
    list[str] | None,
    Option(metavar="WORDS", help="A word or phrase never to edit. May be repeated."),
]
ProtectPatterns = Annotated[
    list[str] | None,
    Option("--protect-pattern", metavar="REGEX", help="The same for a pattern's matches."),
]
Teacher = Annotated[
    str | None, Option(metavar="MODEL", help="An encoder to train, or a tuned classifier.")
]
Student = Annotated[str | None, Option(metavar="MODEL", help="The encoder to distil into.")]
Selector = Annotated[
    str | None,
    Option(metavar="S", help="ppo, all, random, another rule, a saved policy or file.py:Name."),
]
Out = Annotated[Path | None, Option(help="The run folder, by default under runs/. It resumes.")]
Preset = Annotated[
    str,
    Option(
        metavar="NAME", help="quick, default, compact, thorough, multilingual, chinese or another."
    ),
]
ConfigFile = Annotated[Path | None, Option(help="A YAML file of settings.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting, such as student.steps=100."),
]
Seed = Annotated[int | None, Option(help="The seed of all random choices. By default 0.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
