import pytest

from circuitcheck.formats.name_comments import declared_variables


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("c 1 a / c 2$ b c / c 3 clauses", "a,b c,clauses"),
        ("c 3 variables / c 1 a / c 2 b / c 3 c", "a,b,c"),
        ("c 1 Radio / c 2 Air Bag", "Radio,Air Bag,X3"),
        ("c 1 Radio / c 2 lights", "Radio,lights,X3"),
        ("c 1 Radio / c 2 and / c 3 and", "Radio,X2,X3"),
        ("c 1 caf\xe9 / c 2 cafe\u0301 / c 3 tea", "X1,X2,tea"),
        ("c 1 Andr\udce9 / c 2 b / c 9 c", "X1,b,X3"),
        ("c 1 X2 / c 2 X1", "X2,X1,X3"),
        ("c 1 a / c 2 X3", "a,X2,X3"),
        ("c 1 a / c 2 clauses in all", "a,X2,X3"),
        ('c 1 a / c circuitcheck name 1 " a " / c circuitcheck name 2 "\\q"', " a ,X2,X3"),
    ],
)
def test_the_names_that_can_be_kept_are_kept(text, names):
    variables = declared_variables(text.replace(" / ", "\n"), [2, 2, 2])
    assert list(variables) == names.split(",")
    assert not variables.are_unnamed


@pytest.mark.parametrize(
    "text",
    [
        "c 3 variables and 91 clauses",
        "c 3 clauses per gate",
        "c 3 queens",
        "c 2 pigeons / c 1 holes",
        "c 1 solution",
        "c 1 -2 3 0 / c 2 0",
        "c 1 X2 / c 2 X3",
    ],
)
def test_prose_and_old_clauses_name_nothing(text):
    assert declared_variables(text.replace(" / ", "\n"), [2, 2, 2]).are_unnamed


@pytest.mark.parametrize("labels", ['["no"]', '["no", "no"]', '["", "yes"]', "[0, 1]", '["no", "y'])
def test_labels_that_do_not_fit_are_only_a_comment(labels):
    variables = declared_variables(f"c 1 a\nc circuitcheck labels 1 {labels}", [2])
    assert variables.labels("a") is None
