import json

import numpy as np
import pytest

import l2a
from l2a import L2AError
from l2a.cleaning import suspects
from l2a.data.records import Row
from l2a.data.writers import write_records


def test_flipped_labels_are_found_with_their_copies_and_the_right_suggestion():
    rng, truth = np.random.default_rng(0), np.arange(120) % 4
    embeddings = np.eye(8)[truth] + rng.normal(0, 0.15, (120, 8))
    flipped = {3, 10, 41, 77, 92}
    rows = [Row(f"t{n}", str((truth[n] + (n in flipped)) % 4), index=n) for n in range(120)]
    rows += [Row("T3 ", rows[3].label, index=120 + n) for n in range(3)]
    found = suspects(np.vstack([embeddings, embeddings[[3] * 3]]), rows, 2, rng)
    assert {row.index: label for row, label, _ in found} == {
        **{n: str(truth[n]) for n in flipped},
        **dict.fromkeys([120, 121, 122], "3"),
    }
    assert [sure for *_, sure in found] == sorted((sure for *_, sure in found), reverse=True)


def test_the_command_lists_an_error_and_never_writes_to_its_input(cli, tmp_path, run, rows):
    rows = [row | {"id": n} for n, row in enumerate(rows)]
    rows[20] |= {"label": "Billing"}
    rows += [
        {"text": "card tax", "label": "rare", "id": 45},
        {"text": "box", "label": "", "id": 46},
    ]
    write_records(rows, file := tmp_path / "in.csv")
    before, teacher = file.read_bytes(), ["--teacher", run.folder / "teacher"]
    code, _, errors = cli("clean", "in.csv", "--output", "out.jsonl", *teacher)
    (listed,) = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (
        code == 0 and "too few texts to check: 'rare'" in errors and listed.pop("confidence") > 0.5
    )
    assert listed == {
        "row": 20,
        "text": rows[20]["text"],
        "label": "Billing",
        "suggested_label": "delivery",
        "id": "20",
    }
    assert cli("clean", "in.csv", "--output", "./in.csv", *teacher)[0] == 2
    assert file.read_bytes() == before


def test_too_few_rows_are_refused(rows):
    with pytest.raises(L2AError, match="two classes with 3 texts"):
        l2a.clean(rows[:17])
