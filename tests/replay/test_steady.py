"""What differs between identical runs is taken out, and data that looks like it is not."""

import re
import time

import numpy as np
import pytest
import statsmodels.api as sm

from nbcrew.context import steady


@pytest.mark.filterwarnings("ignore")
def test_no_form_of_a_statsmodels_summary_keeps_its_clock():
    data = np.random.default_rng(0).normal(size=(60, 2))
    x, y = data.T
    fits = [sm.OLS(y, x), sm.Logit(y > 0, x), sm.GLM(y, x), sm.GEE(y, x, np.arange(60) % 6)]
    texts = [str(sm.tsa.VAR(data).fit(1).summary()), str(sm.tsa.ARIMA(y).fit().summary())]
    for fit in (model.fit() for model in fits):
        for table in (fit.summary(), fit.summary2()):
            texts += [table.as_text(), table.as_html(), table.as_latex()]
    clock = rf"\d\d:\d\d|(?<![\d.]){time.strftime('%Y')}(?![\d.])"
    for text in texts:
        assert re.search(clock, text) and not re.search(clock, steady(text))
        assert re.findall(r"\d+\.\d+", steady(text)) == re.findall(r"\d+\.\d+", text)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("{'b', 'a, c'}", "{'a, c', 'b'}"),
        ("Generator(PCG64) at 0x7F2A9C1B2E40", "Generator(PCG64) at 0x7FFFFC1B2E40"),
        ("$TMPDIR/tmpab_cd123/x.csv", "$TMPDIR/tmpzzzzzzzz/x.csv"),
        (
            "/home/ana/.venv/lib/python3.12/site-packages/sklearn/base.py:9: UserWarning",
            "/opt/ci/site-packages/sklearn/base.py:9: UserWarning",
        ),
        ("[CV] END C=1; total time=   0.1s", "[CV] END C=1; total time= 1.2min"),
        ("5/5 ━━━ 1s 12ms/step - loss: 0.3", "5/5 ━━━ 0s 900us/step - loss: 0.3"),
    ],
)
def test_identical_runs_read_the_same(one, other):
    assert steady(one) == steady(other)


@pytest.mark.parametrize(
    "text",
    [
        "From: Ana\nDate: Mon, 04 Jan 2021 10:00:00\nSubject: Time:  10:00:00",
        "Date:    2021-01-04 10:00 UTC",
        "fault at 0x00401000 in module",
        "ACGTacgt" * 50,
        "{'b': 'a', 'a': 'b'} ['b', 'a']",
        "/opt/env/site-packages/pandas/data.csv",
    ],
)
def test_a_change_in_data_can_not_hide(text):
    assert steady(text) == text
