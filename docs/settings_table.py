"""Rewrite the tables of settings in configuration.md from the descriptions in the code."""

import json
from pathlib import Path

from l2a.config import Config
from l2a.experiments.plan import Plan, TaskPlan
from l2a.options import all_settings

HEADER = "| setting | default | meaning |\n|---|---|---|\n"
PLAN = "\n## A policy's plan\n\nFor [`l2a train-selector`](training-a-selector.md).\n\n"


def settings_table() -> str:
    rows = (
        f"| `{name}` | `{json.dumps(value)}` | {field.description} |\n"
        for name, value, field in all_settings(Config())
    )
    plan = (
        f"| `{prefix}{name}` | {_default(field)} | {field.description} |\n"
        for prefix, section in (("", Plan), ("tasks[].", TaskPlan))
        for name, field in section.model_fields.items()
    )
    return HEADER + "".join(rows) + PLAN + HEADER + "".join(plan)


def _default(field) -> str:
    return "required" if field.is_required() else f"`{json.dumps(field.default)}`"


if __name__ == "__main__":
    page = Path(__file__).with_name("configuration.md")
    introduction = page.read_text(encoding="utf-8").partition(HEADER)[0]
    page.write_text(introduction + settings_table(), encoding="utf-8")
