import io
import re
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakbench.report import escaping, style
from leakbench.report.numbers import interval, number


@pytest.mark.parametrize(
    ("value", "text"),
    [(3.664, "3.66"), (99.96, "100"), (1234.5, "1234"), (2e-5, "2.0e-05"), (0, "0"), (None, "–")],
)
def test_numbers_have_three_significant_digits(value, text):
    assert number(value) == text


def test_an_interval_needs_both_bounds():
    assert interval(3.21, 2, 4.56, 1) == "3.2 [2.0, 4.6]"
    assert interval(3.21, float("nan"), 4.56, 1) == "3.2"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t1", " =1"])
def test_formulas_are_disarmed(text):
    assert escaping.spreadsheet(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-3.5", "-2.0e-05", "wrong-key", "007"])
def test_numbers_and_names_are_left_alone(text):
    assert escaping.spreadsheet(text) == text


@given(st.text("'=-1 a"))
def test_a_disarmed_name_reads_back_as_it_was(text):
    assert escaping.from_spreadsheet(escaping.spreadsheet(text)) == text


def test_a_figure_never_draws_a_box_for_a_character():
    with style.context(), warnings.catch_warnings(action="error"):
        figure, (axes,) = style.panels()
        axes.set_title(style.literal("哈希 한글 é \U0010fffd"))
        figure.savefig(io.BytesIO(), format="pdf")
    assert axes.get_title().endswith("(U+10FFFD)")


@given(st.text("ab `*_<>|$&[]()\\\n"))
def test_markdown_loses_no_text_and_leaves_no_markup(text):
    escaped = escaping.markdown(text)
    assert re.sub(r"\\(.)", r"\1", escaped) == " ".join(text.split())
    assert not re.search(r"[`*_<>|$&\n]|\]\(", re.sub(r"\\.", " ", escaped))


def test_latex_keeps_what_it_can_and_names_the_rest():
    assert escaping.latex(r"é_σ--\x 中") == r"é\_$\sigma$-{}-\textbackslash{}x (U+4E2D)"
