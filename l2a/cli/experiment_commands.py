"""`l2a compare`, `l2a train-selector` and `l2a record`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2a.cli import flags


def compare(
    train: flags.Train = None,
    test: Annotated[Path | None, Option(help="Labelled rows to score on.")] = None,
    selectors: Annotated[
        list[str] | None,
        Option(
            "--selector", metavar="S", help="Repeat it to compare. By default random, all, ppo."
        ),
    ] = None,
    generators: Annotated[
        list[str] | None,
        Option("--generator", metavar="G", help="Repeat it to compare. Commas make a mix."),
    ] = None,
    arms: Annotated[Path | None, Option(help="A YAML file of names with their settings.")] = None,
    seeds: Annotated[int, Option(help="Students to train for each arm.")] = 5,
    out: Annotated[Path | None, Option(help="By default runs/compare-NAME. It resumes.")] = None,
    validation: flags.Validation = None,
    unlabeled: flags.Unlabeled = None,
    source: flags.Source = None,
    teacher: flags.Teacher = None,
    student: flags.Student = None,
    text_columns: flags.TextColumns = None,
    pair_column: flags.PairColumn = None,
    label_column: flags.LabelColumn = None,
    task: flags.Task = None,
    preset: flags.Preset = "default",
    config: flags.ConfigFile = None,
    settings: flags.Settings = None,
    seed: flags.Seed = None,
) -> None:
    """Compare selectors or generators over paired seeds, with one teacher."""
    from l2a.cli.summary import print_comparison
    from l2a.experiments import comparison
    from l2a.options import parse_assignments, read_settings

    out = out or Path("runs", f"compare-{train.stem if train else 'run'}")
    result = comparison.compare(
        train,
        selectors=selectors or (),
        generators=[[name.strip() for name in mix.split(",")] for mix in generators or ()],
        arms=read_settings(arms or {}),
        seeds=seeds,
        out=out,
        test=test,
        validation=validation,
        unlabeled=unlabeled,
        source=source,
        teacher=teacher,
        student=student,
        text_column=text_columns or None,
        pair_column=pair_column,
        label_column=label_column,
        task=task,
        preset=preset,
        config=config,
        settings=parse_assignments(settings or []),
        seed=seed,
    )
    print_comparison(result, out)


def train_selector(
    config: Annotated[Path, Argument(help="A YAML plan: see docs/training-a-selector.md.")],
    out: Annotated[Path, Option(help="The folder of the policy. A stopped job resumes in it.")],
    settings: flags.Settings = None,
) -> None:
    """Train one selector policy over one or many tasks."""
    from l2a.cli.summary import print_trained_selector
    from l2a.experiments import policy_training
    from l2a.options import parse_assignments

    changes = parse_assignments(settings or [])
    print_trained_selector(policy_training.train_selector(config, out=out, settings=changes))


def record(
    out: Annotated[Path, Option(help="The folder of the pool.")],
    train: flags.Train = None,
    validation: flags.Validation = None,
    unlabeled: flags.Unlabeled = None,
    source: flags.Source = None,
    teacher: flags.Teacher = None,
    student: flags.Student = None,
    generators: flags.Generators = None,
    text_columns: flags.TextColumns = None,
    pair_column: flags.PairColumn = None,
    label_column: flags.LabelColumn = None,
    task: flags.Task = None,
    preset: flags.Preset = "default",
    config: flags.ConfigFile = None,
    settings: flags.Settings = None,
    seed: flags.Seed = None,
) -> None:
    """Record a labelled pool, which opens as an environment with no teacher."""
    from l2a.experiments import pools
    from l2a.options import parse_assignments

    folder = pools.record(
        train,
        out=out,
        validation=validation,
        unlabeled=unlabeled,
        source=source,
        teacher=teacher,
        student=student,
        generator=generators or None,
        text_column=text_columns or None,
        pair_column=pair_column,
        label_column=label_column,
        task=task,
        preset=preset,
        config=config,
        settings=parse_assignments(settings or []),
        seed=seed,
    )
    print(f'Open it with: gymnasium.make("l2a:l2a/Select-v0", pool={str(folder)!r})')
