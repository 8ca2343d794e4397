"""The manual's examples run, on tiny models, and its links lead somewhere."""

import random
import re
import shlex
import shutil
from pathlib import Path

import pytest
from tiny import make_rows, make_tagged

import l2a
from l2a import options
from l2a.data.writers import write_records

ROOT = Path(__file__).parent.parent
PAGES = [str(path.relative_to(ROOT)) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: .*? -->\n)?^```(\w*)\n(.*?)^```", re.M | re.S)
SMALLER = {"20_000": "256", "rounds: 200": "rounds: 1", "workers: 2": "workers: 1"}
SMALLER |= {"l2a compare": "l2a compare --seeds 1", " --seeds 5": "", "splits: 3": "splits: 1"}


def blocks(page):
    found = BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))
    return [(language, code) for left_out, language, code in found if not left_out]


def has_examples(page):
    return any(language in ("sh", "python") for language, _ in blocks(page))


@pytest.fixture
def on_tiny_models(tiny, models, monkeypatch):
    forced = options.merged([tiny]) | {"retrieval.model": models["small"], "data.max_length": 24}
    forced |= {"teacher.steps": 2, "baseline.steps": 1, "student.steps": 4}
    forced |= {"generation.pool_size": 60, "student.layers": 1}
    validate = options._validate
    monkeypatch.setattr(options, "_validate", lambda settings: validate({**settings, **forced}))


@pytest.fixture
def inputs(cli):
    rng = random.Random(0)
    rows = make_rows(40, rng)
    for name in ("tickets", "train", "test", "mail", "intents", "reviews", "topics"):
        write_records(rows, Path(f"{name}.csv"))
    mail = [{"subject": "help", "body": row["text"], "queue": row["label"]} for row in rows]
    write_records(mail, Path("mail.xlsx"))
    pairs = [{"question": "the tax", "answer": row["text"], "label": row["label"]} for row in rows]
    write_records(pairs, Path("pairs.csv"))
    for name in ("more", "million"):
        Path(f"{name}.txt").write_text("\n".join(row["text"] for row in make_rows(9, rng)))
    for name in ("train", "test"):
        write_records(make_tagged(20, rng), Path(f"{name}.conll"))
    shutil.copytree(ROOT / "configs", "configs")


@pytest.mark.parametrize("page", sorted(filter(has_examples, PAGES)))
def test_the_examples_of_a_page_run(page, cli, run, inputs, on_tiny_models):
    examples, names = blocks(page), {"l2a": l2a}
    if not any(re.search("out.{1,2}runs/tickets", code) for _, code in examples):
        shutil.copytree(run.folder, "runs/tickets")
    for language, code in examples:
        for large, small in SMALLER.items():
            code = code.replace(large, small)
        if saved := re.match(r"# (\w+\.(py|yaml))\n", code):
            Path(saved[1]).write_text(code)
        if language == "python":
            exec(compile(code, page, "exec"), names)
        for line in re.findall(r"^l2a (.*)", code, re.M) if language == "sh" else ():
            status, _, errors = cli(*shlex.split(line))
            assert status == 0, f"l2a {line}\n{errors}"


@pytest.mark.parametrize("page", sorted(PAGES))
def test_a_page_has_no_dead_link_and_no_command_that_escapes_the_tests(page):
    text = BLOCK.sub("", (ROOT / page).read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert anchor in anchors, f"{target}#{anchor}"
    assert not any(re.search("^l2a ", code, re.M) for kind, code in blocks(page) if not kind)
