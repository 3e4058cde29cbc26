"""Which rows a value holds: a source, and the side taken at each cut since."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

# split: a library's train/test split or fold. missing: a mask on missing values.
CutKind = Literal["split", "sample", "slice", "mask", "missing", "other"]


class Cut(NamedTuple):
    """One side of a division of rows. Cuts with one key and different sides share no row."""

    kind: CutKind
    key: int
    side: int = 0

    def opposite(self) -> Cut:
        return Cut(self.kind, self.key, 1 - self.side)


class Part(NamedTuple):
    source: int
    cuts: frozenset[Cut] = frozenset()


Rows = frozenset[Part]
NO_ROWS: Rows = frozenset()


def whole(source: int) -> Rows:
    return frozenset({Part(source)})


def narrow(rows: Rows, cuts: Iterable[Cut]) -> Rows:
    added = frozenset(cuts)
    return frozenset(Part(part.source, part.cuts | added) for part in rows)


def unused(cut: Cut, rows: Rows) -> Cut:
    """The same division, made again of rows that came out of it, is a new one."""
    while any(cut in part.cuts or cut.opposite() in part.cuts for part in rows):
        cut = cut._replace(key=hash((cut.key, "again")))
    return cut


def cuts_of(rows: Rows) -> frozenset[Cut]:
    """The cuts that every part has been through."""
    return frozenset.intersection(*(part.cuts for part in rows)) if rows else frozenset()


def sources_of(rows: Rows) -> set[int]:
    return {part.source for part in rows}


def unite(pieces: Iterable[Rows]) -> Rows:
    """Stack rows. The two sides of a cut make the whole again."""
    parts: set[Part] = set()
    for part in (part for rows in pieces for part in sorted(rows, key=hash)):
        for other in sorted(parts, key=hash):
            differ = part.cuts ^ other.cuts
            if other.source == part.source and len(differ) == 2 and _opposed(part, other):
                parts.remove(other)
                part = Part(part.source, part.cuts - differ)
        parts.add(part)
    return frozenset(parts)


def contains(outer: Rows, inner: Rows) -> bool:
    """Every row of `inner` is certainly in `outer`."""
    return bool(inner) and all(
        any(a.source == b.source and a.cuts <= b.cuts for a in outer) for b in inner
    )


def reaches(seen: Rows, tested: Rows) -> bool:
    """Some of `tested` is in `seen`, for certain or because chance chose the tested rows."""
    return bool(tested) and all(any(_reaches(a, b) for a in seen) for b in tested)


def resplit(trained: Rows, tested: Rows) -> bool:
    """The two were drawn from the same rows by separate chances, so they share many."""
    if len(trained) != 1 or len(tested) != 1:
        return False
    (a,), (b,) = trained, tested
    ours = [(cut.kind, cut.side) for cut in a.cuts - b.cuts]
    theirs = [(cut.kind, cut.side) for cut in b.cuts - a.cuts]
    crossed = (ours, theirs) in (([("split", 0)], [("split", 1)]), ([("sample", 0)],) * 2)
    return crossed and a.source == b.source and not _opposed(a, b)


def _reaches(seen: Part, tested: Part) -> bool:
    if seen.source != tested.source:
        return False
    extra = seen.cuts - tested.cuts
    return not extra or (
        all(cut.kind in ("mask", "missing") for cut in extra)
        and any(cut.kind in ("split", "sample") for cut in tested.cuts - seen.cuts)
        and not _opposed(seen, tested)
    )


def _opposed(first: Part, second: Part) -> bool:
    return any(cut.opposite() in second.cuts for cut in first.cuts - second.cuts)
