import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcrew.context import Mask, clip, steady

RANDOM = "a1B2c3D4" * 4


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab ,\n", max_size=30), st.integers(0, 50), st.integers(0, 400))
def test_clip_keeps_to_its_limit(unit, times, limit):
    text = unit * times
    assert len(clip(text, limit)) <= limit
    assert len(text) > limit or clip(text, limit) == text


def test_clip_keeps_both_ends_and_whole_words():
    for limit in range(200, 220):
        head, _, tail = clip(" ".join(["123456789"] * 500), limit).split("\n")
        assert set(head.split()) == set(tail.split()) == {"123456789"}


@pytest.mark.parametrize(
    "template",
    [
        "Date:    Mon, 0{0} Jan 2020   Prob (F): 0.1\nTime:    10:5{0}:00   Log-Likelihood: -3",
        "Date:   2020-01-0{0} 10:5{0}  BIC: 12",
        "<A object at 0x7f00{0}0> \x1b[3{0}mred\x1b[0m",
        "Cell In[{0}], line 1; <ipython-input-{0}-ab{0}>; /tmp/ipykernel_1{0}/9{0}.py:3",
        "saved /tmp/tmpabc{0}efgh/a.csv",
        "CPU times: user {0} ms\nWall time: {0} ms",
        " {0}%|\r100%|##| 9/9 [00:0{0}<00:00, {0}.5it/s]",
    ],
)
def test_what_varies_between_runs_is_taken_out(template):
    assert steady(template.format(1)) == steady(template.format(2))


@pytest.mark.parametrize(
    "text", ["ACGT" * 200, "Date: 2020-01-01\nTime: 10:00:00", "mask 0xffffffff", "/tmp/data.csv"]
)
def test_data_that_looks_similar_is_kept(text):
    assert steady(text) == text


def test_known_secrets_are_masked_wherever_they_appear():
    mask = Mask(
        {"ANY_API_KEY": f'"{RANDOM}"', "DATABASE_URL": "postgresql://me:p%40ssw0rd@db/x"},
        {"db_password": "open sesame", "config": {"db": {"token": "t0ken-in-dict"}}},
    )
    for secret in (
        RANDOM,
        RANDOM[:20],
        "p@ssw0rd",
        "open sesame",
        "open%20sesame",
        "t0ken-in-dict",
    ):
        assert mask(f"saw {secret} here") == "saw [masked] here"


@pytest.mark.parametrize(
    "template",
    [
        *("sk-{}", "ghp_{}", "hf_{}", "Authorization: Bearer {}", "mysql://me:{}@db/x"),
        *("connect(password='{}')", '{{"api_key": "{}"}}', "Server=db;Pwd={};", "?token={}&a=1"),
        "os.environ['MY_SECRET'] = '{}'",
        "-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_known_by_their_shape(template):
    mask = Mask({}, {})
    masked = mask(template.format(RANDOM))
    assert RANDOM not in masked and mask(masked) == masked


def test_ordinary_work_is_left_alone():
    mask = Mask(
        {"PWD": "/home/me/work", "TOKENIZERS_PARALLELISM": "false", "KEY_FILE": "/etc/a1.pem"},
        {
            "key": "bill_length_mm",
            "token": "penguins",
            "sort_key": "year_2020",
            "max_tokens": "100",
        },
    )
    text = (
        "/home/me/work false /etc/a1.pem bill_length_mm penguins year_2020 100 "
        "sk-learn-compatible-estimator task-1234567890123456789012 http://localhost:8888/a@b "
        "connect(password=password) api_key=os.environ['A'] cost_per_token=0.000001234567"
    )
    assert mask(text) == text
