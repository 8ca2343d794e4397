"""`l2a train` and `l2a demo`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from l2a.cli import flags
from l2a.demo import EXAMPLES
from l2a.errors import L2AError, listing


def train(
    train: flags.Train = None,
    test: Annotated[Path | None, Option(help="Labelled rows for the final score alone.")] = None,
    validation: flags.Validation = None,
    unlabeled: flags.Unlabeled = None,
    source: flags.Source = None,
    out: flags.Out = None,
    teacher: flags.Teacher = None,
    student: flags.Student = None,
    generators: flags.Generators = None,
    protect: flags.Protect = None,
    protect_patterns: flags.ProtectPatterns = None,
    selector: flags.Selector = None,
    text_columns: flags.TextColumns = None,
    pair_column: flags.PairColumn = None,
    label_column: flags.LabelColumn = None,
    task: flags.Task = None,
    preset: flags.Preset = "default",
    config: flags.ConfigFile = None,
    settings: flags.Settings = None,
    seed: flags.Seed = None,
) -> None:
    """Distil a small student from a labelled file."""
    _run(
        train,
        out,
        train.stem if train else "run",
        settings,
        test=test,
        validation=validation,
        unlabeled=unlabeled,
        source=source,
        teacher=teacher,
        student=student,
        generator=generators or None,
        protect=protect or None,
        protect_patterns=protect_patterns or None,
        selector=selector,
        text_column=text_columns or None,
        pair_column=pair_column,
        label_column=label_column,
        task=task,
        preset=preset,
        config=config,
        seed=seed,
    )


def demo(
    task: Annotated[str, Option(help="classification or entities.")] = "classification",
    out: flags.Out = None,
    teacher: flags.Teacher = None,
    student: flags.Student = None,
    selector: flags.Selector = None,
    preset: flags.Preset = "demo",
    config: flags.ConfigFile = None,
    settings: flags.Settings = None,
    seed: flags.Seed = None,
) -> None:
    """Run the whole job on bundled messages to a shop."""
    if task not in EXAMPLES:
        raise L2AError(f"There is no example for {task!r}. Choose from {listing(EXAMPLES)}.")
    _run(
        EXAMPLES[task][0],
        out,
        "demo",
        settings,
        test=EXAMPLES[task][1],
        teacher=teacher,
        student=student,
        selector=selector,
        preset=preset,
        config=config,
        seed=seed,
    )


def _run(
    rows: Path | None, out: Path | None, name: str, settings: list[str] | None, **options: Any
) -> None:
    from l2a.cli.summary import print_summary
    from l2a.options import make_job, parse_assignments

    options["settings"] = parse_assignments(settings or [])
    job = make_job(rows, **options)

    from l2a.pipeline import distill
    from l2a.resuming.digests import command_digest
    from l2a.resuming.run_folder import default_folder

    out = out or default_folder(Path("runs", name), command_digest(job))
    print_summary(distill(rows, out=out, **options))
