"""The commands in docs/first_run.md run as written, links resolve, and the term tables match the configs."""

import re
import subprocess

import pytest
from isaaclab.managers import ObservationGroupCfg

from climblab.tasks import Task
from helpers import ROOT, STEP_TASK, TRON1_TASK

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_first_run_commands_succeed(tmp_path):
    for name in ("isaaclab.sh", "scripts", "assets"):
        (tmp_path / name).symlink_to(ROOT / name)
    lines = re.findall(r"^    (\./isaaclab\.sh .*)$", (ROOT / "docs" / "first_run.md").read_text(), re.MULTILINE)
    output = subprocess.check_output(["bash", "-ec", "\n".join(lines)], cwd=tmp_path, text=True)
    for words in ("mujoco_cpu runs", "18 cm: success", "open stairs", "What changes", "Replayed", "time limit was"):
        assert words in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_files_and_headings(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)$", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def read_term_table(task, manager):
    """Returns the cells of each row of a table in docs/tasks.md, by the term names in its first cell."""
    task_section = (ROOT / "docs" / "tasks.md").read_text().split(f"\n## {task}\n")[1]
    table = task_section.split(f"\n### {manager.title()}\n")[1].split("\n#")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines() if line.startswith("| `")]
    return {name: row for row in rows for name in re.findall(r"`(.+?)`", row[0])}


def get_terms(cfg):
    """Returns the enabled terms of a manager's config, by name. An observation's name is ``group.term``."""
    terms = {}
    for name, value in vars(cfg).items():
        if isinstance(value, ObservationGroupCfg):
            terms |= {f"{name}.{term_name}": term for term_name, term in get_terms(value).items()}
        elif hasattr(value, "func") or hasattr(value, "class_type"):
            terms[name] = value
    return terms


def format_weights(term):
    weights = (term.weight, term.late_weight) if term else ()
    return " → ".join(f"{weight:g}" for weight in weights if weight is not None)


@pytest.mark.parametrize(("task", "recipes"), [(TRON1_TASK, [[], ["presets=paper"]]), (STEP_TASK, [[]])])
def test_term_tables_match_the_configs(task, recipes):
    env_cfgs = [Task.resolve(task, overrides).env_cfg for overrides in recipes]
    for manager in ("observations", "actions", "commands", "rewards", "terminations", "events", "curriculum"):
        rows = read_term_table(task, manager)
        terms_by_recipe = [get_terms(getattr(env_cfg, manager)) for env_cfg in env_cfgs]
        assert set(rows) == set().union(*terms_by_recipe)
        for name, row in rows.items():
            if manager == "rewards":
                assert row[1:-1] == [format_weights(terms.get(name)) for terms in terms_by_recipe], name
            else:
                assert row[0].endswith("†") == (name not in terms_by_recipe[-1]), name
