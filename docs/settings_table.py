"""Rewrite the table of settings in configuration.md from the descriptions in l2a/config.py."""

import json
from pathlib import Path

from l2a.config import Config
from l2a.options import all_settings

HEADER = "| setting | default | meaning |\n|---|---|---|\n"


def settings_table() -> str:
    rows = (
        f"| `{name}` | `{json.dumps(value)}` | {field.description} |\n"
        for name, value, field in all_settings(Config())
    )
    return HEADER + "".join(rows)


if __name__ == "__main__":
    page = Path(__file__).with_name("configuration.md")
    introduction = page.read_text(encoding="utf-8").partition(HEADER)[0]
    page.write_text(introduction + settings_table(), encoding="utf-8")
