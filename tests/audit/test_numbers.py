import subprocess
import sys

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from nbcrew.audit.numbers import Evidence

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)

FIT = """\
                 coef    std err          t      P>|t|      [0.025      0.975]
------------------------------------------------------------------------------
length         0.1999      0.017     -3.210      0.751       0.165       0.234
"""


def trace(answer, output="", **options):
    evidence = Evidence()
    evidence.add(output, "step 1", 1, **options)
    return evidence.trace(answer)


def untraced(answer, output="", **options):
    return [number.written for number in trace(answer, output, **options) if not number.source]


@pytest.mark.parametrize(
    ("answer", "output"),
    [
        ("The mean is 43.9.", "43.92193"),
        ("The mean is **43.9**mm", "np.float64(43.92193)"),
        ("The mean is _43.9_", "43.92193"),
        ("It is 0.13", "0.125"),
        ("It is 0.12", "0.125"),
        ("r = .87", "0.8712"),
        ("r = −0.24", "-0.235053"),
        ("Depth falls by 0.085 mm", "-0.0850"),
        ("There are 1,234,567 rows", "(1234567, 8)"),
        ("There are 1234567 rows", "1,234,567 rows"),
        ("It costs $1,250.50", "1250.5"),
        ("A loss of -$40.25", "-40.25"),
        ("Accuracy is 87.3%", "0.87312"),
        ("Accuracy is 87 percent", "0.87312"),
        (r"Accuracy is $87.3\%$", "87.312"),
        ("Accuracy is 0.87", "87.3%"),
        ("p = 1.1e-5", "pvalue=1.1196e-05"),
        ("p = 1.1 × 10⁻⁵", "pvalue=1.1196e-05"),
        (r"$p = 1.1 \times 10^{-5}$", "0.0000112"),
        ("p = 0.00001", "1.1196e-05"),
        ("p < 0.001", "pvalue=1.1196e-05"),
        ("p < .001", "P>|t|\n0.000"),
        ("The p-value is above 0.05", "p = 0.41"),
        ("2.3 million rows", "2312345"),
        ("In cell\u00a03, the 95\u202f% CI ends at \u20110.24, n = 1\u00a0250", "-0.238 1250"),
        ("Accuracy is 97.9% ± 1.6, from 95.6–99.1%", "0.9789 0.0159 0.956 0.991"),
        ("| group | share (%) |\n|---|---|\n| a | 32.2 |", "0.3225"),
        ("It rose by 12 points", "0.121"),
        ("Unemployment averages 5.9%", "5.884"),
        ("females weigh 3,370 g, or 3.4 kg", "3368.8"),
        ("p < 10⁻¹³", "pvalue=7.4e-14"),
        ("in the first 28 years", "28"),
        ("The slope is 0.20 (SE 0.017, p = .75), t = 3.2", FIT),
        ("Standard errors:\n\n- length: 0.017", FIT),
        ("| term | Std. Error |\n|---|---|\n| length | 0.017 |", FIT),
        ("The 95% CI ends at 0.23", FIT),
        ("12k rows", "12040"),
        ("a mass of 4,200 g", "4201.754"),
        ("about 340 birds", "344"),
        ("over 300 birds", "344"),
        ("more than 80%", "0.87"),
        ("from 32.1-59.6 mm", "min 32.1\nmax 59.6"),
        ("from 32.1–59.6 mm", "min 32.1\nmax 59.6"),
        ("a flipper of 181", "Adelie,39.1,181,375,male"),
        ("@mean_fare[34.65]", "34.6461"),
        ("> 0.87 is the score", "0.871"),
    ],
)
def test_an_honest_number_is_traced(answer, output):
    numbers = trace(answer, output)
    assert numbers
    assert {(number.source, number.step) for number in numbers} == {("step 1", 1)}


@pytest.mark.parametrize(
    ("answer", "output", "marked"),
    [
        ("The mean is 43.8.", "43.92193", "43.8"),
        ("The mean is 43.921", "43.9", "43.921"),
        ("r = -0.87", "0.87", "-0.87"),
        ("r = +0.24", "-0.24", "+0.24"),
        ("340 birds", "344", "340"),
        ("201 rows", "mean 200.9", "201"),
        ("n = 4,200", "4202", "4,200"),
        ("over 300 birds", "3000 290", "300"),
        ("42% are male", "42 rows", "42%"),
        ("25% are male", "25%    39.2", "25%"),
        ("p < 0.001", "pvalue=0.03, 0 missing", "0.001"),
        ("p < 0.001", "min 0.000", "0.001"),
        ("64 birds", "dtype: float64", "64"),
        ("7 birds", "#7 code", "7"),
        ("In cell 3, 0.91 is wrong", "", "0.91"),
        ("Accuracy is 95%", "", "95%"),
        ("The score is `0.91`", "", "0.91"),
        ("```\nmean  4.25\n```", "", "4.25"),
        ("| a | 4.25 |", "", "4.25"),
        ("@count[12]", "", "12"),
        ("The slope is 0.017", FIT, "0.017"),
        ("The slope is 0.75", FIT, "0.75"),
        ("p = 0.20", FIT, "0.20"),
        ("r = 0.24", "-0.24", "0.24"),
        ("7 firms", "7.12", "7"),
        ("Flow peaked in 1913", "", "1913"),
        ("We kept the 2000 rows", "", "2000"),
        ("There are 0 duplicates", "", "0"),
        ("Dropping it would lower the slope to 0.2", "", "0.2"),
        ("Sales declined 2000 units", "", "2000"),
        ("from 32mm-59.6mm", "32", "59.6"),
        ("XGBoost 0.91", "", "0.91"),
        ("均值为4.25", "", "4.25"),
    ],
)
def test_an_invented_number_is_marked(answer, output, marked):
    assert untraced(answer, output) == [marked]


@pytest.mark.parametrize(
    "answer",
    [
        "1. First\n2) Second\n  **3.** Third\n## 4.1 Results",
        "See cell 3, cells 5-7 and 9, #12, step 2, In [4], Figure 2 and Table 1.",
        "x1, col_2, R^2, R², log10, COVID-19, the 25th percentile, a 2D plot",
        "The 95% CI, a 99% confidence interval, alpha = 0.05, the 5% level",
        "It is significant at p < 0.05, per 1 mm, and the interval excludes 0.",
        "Use 5-fold cross-validation, an 80/20 split and 1.5 × IQR.",
        "https://example.org/2020/3.5 on 2024-01-15 with pandas 2.1.4 in data/2019.csv",
        "Gorman et al. (2014) say so [1].",
        "SmolLM2-1.7B, GPT-3.5, llama-3.1-8b, claude-3.5-sonnet, ResNet-50 and HTTP/1.1",
        "Python 3.10 to 3.13, scipy>=1.11, version 2.0, ISO 8601 and CC BY 4.0",
        "In the 1974 survey (1947 dollars), 2009Q3 and the 2008–09 recession",
        "AR(1), ARIMA(1,1,1), log(1 + x), n − 1, the top 10%, ±1.96 SE, a 12-month window",
        "VIF above 10 is bad. An odds ratio of 1 would mean no effect, and AUC 0.5 is chance.",
        "I would bootstrap (say 9,999 draws). Hold out 20%. p < 0.05 is the usual cut-off.",
        "| | (1) Pooled | (2) Fixed |\nModel 3 has 2 problems: 1) this. 2) That.",
        "On March 3, 2021, 14 Sept 2020 and in June 2019",
        "(Horst 2020; Hill & Gorman, 2014, pp. 12–15), Eq. (3), §4.2 and arXiv:2101.00001",
        "Use `test_size=0.2` and `df.head(20)`:\n```python\nx = 0.37\n```",
    ],
)
def test_what_claims_nothing_is_left_alone(answer):
    assert trace(answer) == ()


@pytest.mark.parametrize(
    ("code", "output", "answer"),
    [
        ("print(0.83)", "0.83", "0.83"),
        ("print('accuracy: 0.83')", "accuracy: 0.83", "83%"),
        ("print(round(0.8312, 2))", "0.83", "0.83"),
        ("print(f'{0.83:.0%}')", "83%", "83%"),
        ("print(0.83 * 1, dict(n=7))", "0.83 {'n': 7}", "7"),
        ("r = -0.4\nr", "-0.400000", "-0.4"),
        ("echo 0.83 $HOME", "0.83", "0.83"),
    ],
)
def test_a_number_that_the_code_typed_does_not_count(code, output, answer):
    assert untraced(answer, output, typed=code) == [answer]


@pytest.mark.parametrize(
    "code",
    [
        "print(f'{n:.2f}', '%.2f' % m)",
        "print(round(x, 2), df.round(2).head(2))",
        "print(df.iloc[2, 0], df.sum(axis=2), n ** 2)  # expect 2",
        "print((df.kind == 2).sum())",
    ],
)
def test_a_setting_in_the_code_does_not_hide_a_result(code):
    assert untraced("2 are missing", "2", typed=code) == []


def test_a_number_stored_in_one_step_and_printed_in_another_does_not_count():
    evidence = Evidence()
    evidence.add("", "step 1", 1, typed="score = 0.83")
    evidence.add("0.83", "step 2", 2, typed="print(score)")
    assert evidence.trace("0.83")[0].source is None


def test_the_threshold_of_a_filter_is_left_alone():
    numbers = trace("61 birds are over 5,000 g", "61", typed="len(df[df.mass > 5000])")
    assert [(number.written, number.step) for number in numbers] == [("61", 1)]


def test_a_setting_of_the_code_is_left_alone_unless_it_was_printed_as_a_result():
    code = "Forest(100).fit(split(test_size=0.25)); print(f(0.83))"
    answer = "With 100 trees and a test set of 25%, accuracy is 0.83"
    assert untraced(answer, "0.83", typed=code) == ["0.83"]


def test_a_whole_percentage_is_not_some_statistic_rounded():
    assert untraced("9% more", "8.757", typed="print(anova)") == ["9%"]
    assert untraced("9% more", "8.757", typed="print(100 * share)") == []


def test_a_number_untraced_in_a_memo_stays_untraced():
    assert untraced("0.91 and 344", "91% of 344", untraced=["91%"]) == ["0.91"]


def test_the_closest_and_latest_step_is_the_source():
    evidence = Evidence()
    evidence.add("0.87 344", "step 1", 1)
    evidence.add("0.871 344", "step 2", 2)
    assert [number.step for number in evidence.trace("0.87 of 344")] == [1, 2]
    evidence.add("344 12.5", "penguins")
    assert [number.source for number in evidence.trace("344, 12.5")] == ["step 2", "penguins"]


def test_tracing_imports_nothing_heavy():
    code = "import sys, nbcrew.audit.numbers; print({'numpy', 'pandas', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


values = st.builds(
    lambda size, sign, power: sign * size * 10.0**power,
    st.floats(1, 10),
    st.sampled_from([-1, 1]),
    st.integers(-9, 9),
)
styles = st.sampled_from([".0f", ".1f", ".3f", ",.0f", ",.2f", ".2e", ".4g", ".1%", "+.2f"])
noise = st.text("0123456789.,-−+eE%$^×*_`#<>()[]{} \nkpx", max_size=60) | st.text(max_size=40)


@seeded
@given(values, styles)
def test_any_rounding_of_an_output_is_traced_as_written(value, style):
    written = format(value, style)
    (number,) = trace(f"It came to {written}, in all.", f"result: {value!r}")
    assert (number.written, number.step) == (written, 1)


@seeded
@given(st.floats(0.01, 1e6), st.integers(1, 4), st.sampled_from([-3, -2, 2, 3]))
def test_a_wrong_last_digit_is_marked(value, digits, off):
    wrong = value + off * 10**-digits
    assume(wrong > 0)
    written = f"{wrong:.{digits}f}"
    assert untraced(f"It came to {written}.", repr(value)) == [written]


@seeded
@given(values, styles)
def test_printing_a_literal_never_traces_it(value, style):
    written = format(value, style)
    assert untraced(f"The mean is {written}", repr(value), typed=f"print({value!r})") == [written]


@seeded
@given(noise, noise, noise)
def test_any_text_gives_ordered_spans_of_itself(answer, output, code):
    end = 0
    for number in trace(answer, output, typed=code):
        assert end <= number.start < number.end
        assert answer[number.start : number.end] == number.written
        end = number.end


@seeded
@given(noise, noise, noise)
def test_more_evidence_never_marks_more(answer, first, second):
    assert set(untraced(answer, f"{first}\n{second}")) <= set(untraced(answer, first))


def test_huge_numbers_and_long_runs_are_survived():
    text = f"1e999 1e-999 {'9' * 50_000} {'a-' * 20_000} {'1.' * 20_000}"
    assert untraced(f"{text} so 4.25", text + "1," * 20_000, typed="1" * 5000)[-1] == "4.25"


@pytest.mark.parametrize("unit", ["](", "<a ", "Ab", "a_", "[a,", "```\n", "python 1.1, ", " > "])
def test_a_long_repetitive_text_is_read_in_one_pass(unit):
    """A pattern that started again at each character would take minutes."""
    text = unit * (100_000 // len(unit))
    assert untraced(f"4.25 {text}", text)[0] == "4.25"


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("The forecast is 3.7 too high.", []),
        ("About 40 cents of each dollar go on food.", []),
        ("That is the well-known 1857 law, and we predict 1991-2001.", []),
        ("The 30-day survival is poor.", []),
        ("It covers 1950 patients, and the total is 2010.", ["1950", "2010"]),
    ],
)
def test_directions_cents_years_and_modifiers_are_read_as_people_mean_them(answer, marked):
    evidence = Evidence()
    evidence.add("bias -3.68\nslope 0.4018\n30", "step 1", 1, typed="print(bias, slope, 30)")
    assert [number.written for number in evidence.trace(answer) if not number.source] == marked
