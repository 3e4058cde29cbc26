"""How many invented numbers in a memo are marked, and how many honest ones.

Each file in memos/ holds the steps of an analysis, which are run here, and then a memo about
their output. A language model wrote the memos and put braces round each result that they report.
Each result is replaced in turn by wrong values of the same form.
"""

import argparse
import contextlib
import io
import random
import re
import time
import warnings
from collections import Counter
from pathlib import Path

from nbcrew.audit.numbers import Evidence
from nbcrew.audit.numbers.figures import figures
from nbcrew.context import steady

HERE = Path(__file__).parent
STEP = re.compile(r"```python\n(.*?)```\n", re.DOTALL)
RESULT = re.compile(r"\{([^{}]+)\}")
DIGITS = re.compile(r"[\d,]*\.?\d+")
SETUP = """
import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf
from scipy import stats
penguins = pd.read_csv(data / "penguins.csv")
"""


def run(steps):
    namespace = {"data": HERE.parent / "notebooks" / "data"}
    exec(SETUP, namespace)
    for code in steps:
        with contextlib.redirect_stdout(io.StringIO()) as output, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(code, namespace)
        yield code, output.getvalue()


def invent(written, rng):
    """A number of the same form, 5 to 50% away: as plausible as the one it replaces."""
    digits = DIGITS.search(written)[0]
    value = float(digits.replace(",", ""))
    decimals = len(digits.partition(".")[2])
    step = max(value * rng.uniform(0.05, 0.5), 10**-decimals) * rng.choice([-1, 1])
    wrong = format(abs(value + step), f"{',' * (',' in digits)}.{decimals}f")
    return written.replace(digits, wrong, 1)


def is_printed(written, printed):
    """Whether some printed number rounds to it, of either sign, as it is or as a percentage."""
    figure = next(figures(written))
    figure = figure._replace(value=abs(figure.value))
    return any(figure.covers(value) or figure.covers(100 * value) for value in printed)


def marked(evidence, text):
    return [number for number in evidence.trace(text) if number.source is None]


def measure(path, plants, rng, tally):
    text = path.read_text(encoding="utf-8")
    evidence, printed = Evidence(), []
    for step, (code, output) in enumerate(run(STEP.findall(text)), 1):
        evidence.add(steady(output), f"step {step}", step, typed=code)
        printed += [abs(figure.value) for figure in figures(steady(output))]
    memo = STEP.sub("", text)
    honest = RESULT.sub(r"\1", memo)
    for number in marked(evidence, honest):
        print(f"{path.stem}: marked the honest {number.written}")
        tally["honest", True] += 1
    for result in RESULT.finditer(memo):
        tally["honest", "all"] += 1
        before, after = (
            RESULT.sub(r"\1", t) for t in (memo[: result.start()], memo[result.end() :])
        )
        if re.search(r"p [<>] $", before):
            continue  # a bound that is moved a little is still true
        for _ in range(plants):
            wrong = invent(result[1], rng)
            span = range(len(before), len(before) + len(wrong))
            found = marked(evidence, before + wrong + after)
            caught = any(n.start < span.stop and span.start < n.end for n in found)
            size = len(re.sub(r"\D", "", DIGITS.search(wrong)[0]).lstrip("0"))
            groups = ["invented", f"invented, {'3 or more' if size > 2 else '1 or 2'} digits"]
            groups += [] if is_printed(wrong, printed) else ["invented, and printed nowhere"]
            for group in groups:
                tally[group, "all"] += 1
                tally[group, True] += caught


def reading_time(rows):
    """CPU seconds to trace one number in a table of that many rows."""
    rng, evidence = random.Random(0), Evidence()
    table = "\n".join(f"{n:>7}  {rng.random():.6f}  {rng.gauss(0, 99):9.3f}" for n in range(rows))
    began = time.process_time()
    evidence.add(table, "step 1", 1)
    evidence.trace("It is 4.25.")
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", type=int, default=10, help="wrong values for each result")
    parser.add_argument("folders", nargs="*", type=Path, default=[HERE / "memos"], help="of memos")
    asked = parser.parse_args()
    rng, tally = random.Random(0), Counter()
    for path in (path for folder in asked.folders for path in sorted(folder.glob("*.md"))):
        measure(path, asked.plants, rng, tally)
    for group in sorted({group for group, _ in tally}):
        hits, total = tally[group, True], tally[group, "all"]
        print(f"{group}: {hits} of {total} marked ({hits / total:.1%})")
    for rows in (5_000, 50_000):
        print(f"an output of {rows:,} rows: {reading_time(rows):.2f} s CPU")


if __name__ == "__main__":
    main()
