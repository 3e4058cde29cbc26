"""Follows tables through a notebook's code without running it.

Each value is reduced to which rows it holds (`rows`) and what was learned from other rows on
the way (`values`). `interpreter` walks the code and writes each fit and test in a `Record`.
"""
