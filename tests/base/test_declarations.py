"""The TOML formats, as people type and save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectbench.access.rules import Rules
from affectbench.base.declarations import read_declaration, read_toml
from affectbench.base.errors import Refused
from affectbench.scoring.task import Task
from affectbench.training.recipe import Recipe

RULES = """\
name = "Émotions"

[[phases]]
tasks = ["avb-two"]
split = "test"
opens = 2025-03-01T00:00:00Z
closes = 2025-03-15T23:59:59-12:00
max_entries = 5
private_share = 0.5
split_by_clip = true
"""
TASK = 'name = "t"\ncorpus = "c"\ntargets = ["mood"]\nclasses = ["0", "1"]\nmetrics = ["uar"]\nseeds = 3\n'
RECIPE = 'name = "r"\ntasks = ["t"]\n[[systems]]\nfeatures = "logmel"\nhead = "linear"\nnoisy_copies = 2\n'
MODELS = {RULES: Rules, TASK: Task, RECIPE: Recipe}


@pytest.fixture
def read(tmp_path):
    def read(text, old="", new="", **how):
        assert old in text
        (tmp_path / "file.toml").write_text(text.replace(old, new), **{"encoding": "utf-8", **how})
        return read_declaration(MODELS[text], tmp_path / "file.toml")

    return read


@pytest.mark.parametrize(
    "form",
    [
        {"encoding": "utf-8-sig", "newline": "\r\n"},
        {"old": " = ", "new": "\t=\t"},
        {"old": '"', "new": "'"},
        {"old": "2025-03-15T23:59:59-12:00", "new": "2025-03-16 17:29:59+05:30"},
        {"old": "2025-03-15T23:59:59-12:00", "new": '"2025-03-16T11:59:59Z"'},
    ],
)
def test_other_spellings_give_the_same_values(read, form):
    rules = read(RULES, **form)
    (phase,) = rules.phases
    assert (rules.name, phase.tasks, phase.max_entries, phase.private_share) == (
        "Émotions",
        ("avb-two",),
        5,
        0.5,
    )
    assert (phase.closes - phase.opens).total_seconds() == 15.5 * 86_400 - 1


@pytest.mark.parametrize(
    ("old", "new", "line", "fix"),
    [
        ('split = "test"', 'split =\xa0"test"', 5, "Column 8 holds a no-break space"),
        ('"test"', "“test”", 5, "left double quotation mark"),
        ('"test"', "test", 5, "Put text in quotes"),
        ('["avb-two"]', "[avb-two]", 4, "Put text in quotes"),
        ('"test"', '"C:\\Users"', 5, "single quotes"),
        ('split = "test"', 'split: "test"', 5, "key = value"),
        ("true", "True", 10, "lower case"),
        ("true\n", "yes", 10, "Put text in quotes"),
        ("0.5", "0,5", 9, "decimal point"),
        ("T00:00:00Z", " 12:00", 6, "in full"),
        ("max_entries = 5", 'split = "val"', 8, "given twice"),
        ("\n", "\r", 1, "CR alone"),
        ("name", "```toml\nname", 1, "Markdown"),
    ],
)
def test_what_toml_forbids_is_refused_with_its_line_and_fix(read, old, new, line, fix):
    with pytest.raises(Refused, match="is not valid TOML") as refusal:
        read(RULES, old, new)
    quoted, advice = refusal.value.problems
    assert quoted.startswith(f"line {line}: ") and quoted.isprintable() and fix in advice


@pytest.mark.parametrize(
    ("text", "old", "new", "problem"),
    [
        (RULES, "= 5", '= "5"', 'phases #1, max_entries: give a whole number from 1 up, or "unlimited"'),
        (RULES, "0.5", "50", "phases #1, private_share: should be less than 1, not 50"),
        (
            RULES,
            '["avb-two"]',
            '"avb-two"',
            "phases #1, tasks: should be a list in brackets, not the text 'avb-two'",
        ),
        (RULES, 'split = "test"', "", "phases #1, split: is missing"),
        (
            RULES,
            "[[phases]]",
            "[phases]",
            "phases: is one table, where a list of them is wanted. Write [[phases]] above each.",
        ),
        (TASK, '"1"]', "1]", "classes #2: should be text in quotes, not 1"),
        (
            TASK,
            '"uar"',
            '"f1"',
            'metrics #1: unknown metric "f1". Choose from: uar, wa, macro-f1, weighted-f1, ccc, pearson, spearman, mae.',
        ),
        (TASK, '["mood"]', "[]", "targets: should have at least 1 item, not 0"),
        (TASK, "3", "2.5", "seeds: should be a whole number, not 2.5"),
        (TASK, "3", "true", "seeds: should be a number, not true"),
        (RECIPE, "2", "false", "systems #1, noisy_copies: should be a number, not false"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_value_is_named_with_its_place(read, text, old, new, problem):
    with pytest.raises(Refused) as refusal:
        read(text, old, new)
    assert refusal.value.problems == (problem,)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"encoding": "utf-16"}, "Save it as UTF-8"),
        ({"encoding": "cp1252"}, "Save it as UTF-8"),
        ({"old": RULES, "new": "# To do\n"}, "is empty"),
        ({"old": "= 5", "new": "= " + "5" * 5000}, "is not valid TOML"),
    ],
    ids=["utf-16", "cp1252", "empty", "digits"],
)
def test_an_unreadable_file_is_refused(read, form, message):
    with pytest.raises(Refused, match=message):
        read(RULES, **form)


@given(
    st.integers(0, len(RULES)), st.integers(0, 30), st.text("\"'[]{}=\\\r\n\x1b\xa0\ue000é1 ,", max_size=5)
)
def test_damage_is_read_or_refused_in_printable_lines(tmp_path_factory, start, cut, added):
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_bytes((RULES[:start] + added + RULES[start + cut :]).encode())
    try:
        assert read_toml(path)
    except Refused as refusal:
        assert all(problem.isprintable() for problem in refusal.problems)
