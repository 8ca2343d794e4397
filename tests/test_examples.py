"""Every example, config and reference page is run or compared with the code."""

import json
import random
import runpy
from pathlib import Path

import pytest
import yaml
from tiny import make_rows

import l2a
from l2a.data.writers import write_records
from l2a.options import all_settings
from l2a.selection.learning import SHIPPED

ROOT = Path(__file__).parent.parent


def files(*patterns):
    return [
        str(path.relative_to(ROOT)) for pattern in patterns for path in sorted(ROOT.glob(pattern))
    ]


@pytest.mark.parametrize("script", files("envs/*.py", "agents/*.py"))
def test_an_example_runs_and_reports(script, tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    briefly = {"teacher.steps": 3, "baseline.steps": 1, "student.steps": 8, "data.max_length": 16}
    Path("tiny.yaml").write_text(yaml.safe_dump(tiny | briefly))
    runpy.run_path(str(ROOT / script))["main"]("tiny.yaml")
    assert any(character.isdigit() for character in capsys.readouterr().out)


@pytest.mark.parametrize("config", files("configs/*.yaml"))
def test_a_config_trains_a_student(config, rows, test_rows, tiny, models):
    settings = tiny | {"student.model": models["wordpiece"]}
    result = l2a.distill(rows, test=test_rows, config=ROOT / config, settings=settings)
    assert result.metrics["student"]["accuracy"] > 0.6


def test_the_settings_page_matches_the_code():
    table = runpy.run_path(str(ROOT / "docs/settings_table.py"))["settings_table"]()
    assert table in (ROOT / "docs/configuration.md").read_text(encoding="utf-8"), "run: make docs"
    assert all(field.description for _, _, field in all_settings(l2a.Config()))


def test_the_plan_of_the_shipped_policy_runs_and_matches_its_features(tiny, tmp_path):
    plan = ROOT / "configs/selector/shipped.yaml"
    for task in yaml.safe_load(plan.read_text())["tasks"]:
        (path := tmp_path / task["train"]).parent.mkdir(exist_ok=True)
        write_records(make_rows(50, random.Random(task["train"])), path)
    changes = {"data": str(tmp_path), "rounds": 1, "workers": 1, "generation.per_parent": 2}
    changes |= tiny | {"teacher.steps": 1}
    policy = l2a.train_selector(plan, out=tmp_path / "out", settings=changes).policy
    shipped = json.loads((SHIPPED / "policy.json").read_text())
    assert [policy.features, policy.gate.features] == [
        shipped["features"],
        shipped["gate_features"],
    ]
