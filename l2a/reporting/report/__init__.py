"""`report.html`: whether a run helped, and how far to trust that. One file, with no scripts."""

import string
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from l2a.reporting.account import Account, public_name
from l2a.reporting.report import charts, mistakes, selection, verdict


def render_report(account: Account, metrics: Mapping[str, Any], name: str) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    board, config, outcomes = account.board, account.episode.config, account.recorder.outcomes
    environment.filters["shown"] = board.task.shown
    return environment.get_template("page.html").render(
        name=name,
        letters=string.ascii_uppercase,
        metrics=metrics,
        task=board.task,
        teacher=public_name(config.teacher.model),
        encoder=public_name(config.student.model),
        selector=public_name(account.selector.name.rpartition(":")[2]),
        mixed=account.episode.teacher.network.device.mixed,
        verdict=verdict.verdict(board.task, metrics),
        checks=verdict.checks(board.task, metrics),
        models=verdict.models(board),
        charts=charts.run_charts(account.recorder, board.task.main_metric),
        confusion=mistakes.confusion(board, account.delivered),
        errors=mistakes.worst_errors(board, account.delivered),
        sources=selection.by_source(outcomes),
        preferences=selection.preferences(outcomes),
        samples={kept: selection.samples(outcomes, kept, board.task) for kept in (True, False)},
    )
