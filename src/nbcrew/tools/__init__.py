"""The tools: one small module a group, each a few typed functions of a `Scope`."""
