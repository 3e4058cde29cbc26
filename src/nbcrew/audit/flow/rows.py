"""Which rows a value holds: a source, and the side taken at each cut since."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import Literal, NamedTuple

_MOST_CUTS = 40

# split: a library's train/test split or fold. missing: a mask on missing values.
CutKind = Literal["split", "sample", "slice", "mask", "missing", "other"]


class Place(NamedTuple):
    """The stretch that side 0 of a cut keeps, if the code gives it in figures."""

    scale: int  # places on one scale compare
    start: float
    stop: float


class Cut(NamedTuple):
    """One side of a division of rows. Cuts with one key and different sides share no row."""

    kind: CutKind
    key: int
    side: int = 0
    place: Place | None = None

    def opposite(self) -> Cut:
        return Cut(self.kind, self.key, 1 - self.side, self.place)

    @property
    def stretch(self) -> Place | None:
        """What this side keeps, if that is one stretch."""
        if self.place and self.side == 1:
            return (
                Place(self.place.scale, self.place.stop, inf) if self.place.start == -inf else None
            )
        return self.place


class Part(NamedTuple):
    source: int
    cuts: frozenset[Cut] = frozenset()


Rows = frozenset[Part]
NO_ROWS: Rows = frozenset()


def whole(source: int) -> Rows:
    return frozenset({Part(source)})


def narrow(rows: Rows, cuts: Iterable[Cut]) -> Rows:
    added = frozenset(cuts)
    # A part that has been cut very often starts afresh, which keeps the work linear.
    parts = (part if len(part.cuts) < _MOST_CUTS else Part(hash(part)) for part in rows)
    return frozenset(Part(part.source, part.cuts | added) for part in parts)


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
    reached = [b for b in tested if any(_reaches(a, b) for a in seen)]
    # A mask on stacked tables may have kept just one of them. Chance keeps some of each.
    by_chance = any(cut.kind == "split" for cut in cuts_of(tested) - cuts_of(seen))
    if reached:
        return by_chance or len(reached) == len(tested)
    return ranges_overlap(seen, tested)


def apart(first: Rows, second: Rows) -> bool:
    """The two are on opposite sides of one cut."""
    theirs = cuts_of(second)
    return any(cut.opposite() in theirs for cut in cuts_of(first) - theirs)


def disjoint(first: Rows, second: Rows) -> bool:
    return sources_of(first).isdisjoint(sources_of(second)) or apart(first, second)


def resplit(trained: Rows, tested: Rows) -> bool:
    """Chance drew the tested rows from a table that the training rows were still in."""
    return len(tested) == 1 and all(_redrawn(a, b) for a in trained for b in tested)


def ranges_overlap(trained: Rows, tested: Rows) -> bool:
    """The two are stretches of one table, and their written bounds cross."""
    if len(trained) != 1 or len(tested) != 1:
        return False
    (a,), (b,) = trained, tested
    scales = {cut.stretch and cut.stretch.scale for cut in a.cuts ^ b.cuts}
    if a.source != b.source or len(scales) != 1 or None in scales:
        return False
    kept = [s for cut in a.cuts | b.cuts if (s := cut.stretch) and s.scale in scales]
    return max(s.start for s in kept) < min(s.stop for s in kept)


def _redrawn(trained: Part, tested: Part) -> bool:
    ours, theirs = trained.cuts - tested.cuts, tested.cuts - trained.cuts
    return (
        trained.source == tested.source
        and [(cut.kind, cut.side) for cut in theirs] in ([("split", 1)], [("sample", 0)])
        and bool(ours)
        and all(cut.kind != "other" for cut in ours)  # which might be the rest, found by a lookup
        and (min(theirs).kind == "split" or all(cut.kind == "sample" for cut in ours))
        and not _opposed(trained, tested)
    )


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
