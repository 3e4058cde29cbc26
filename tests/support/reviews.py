"""Notebooks to review, and scripts for the three reviewers."""

import nbformat

from support.conversations import system

WRONG_P = "t(20) = 0.5, p < .001"
_ROLES = {"researcher": "look into the background", "statistician": "statistician whom"}


def write_notebook(path, *cells):
    """A cell is Markdown if it starts with `md:`, and otherwise code."""
    new = nbformat.v4
    made = [
        new.new_markdown_cell(cell[3:]) if cell.startswith("md:") else new.new_code_cell(cell)
        for cell in cells
    ]
    nbformat.write(new.new_notebook(cells=made), path)
    return path.name


def role(request):
    return next((name for name, cue in _ROLES.items() if cue in system(request)), "fact_checker")


def script(server, **replies):
    """Each reviewer gives its replies in turn, and then its last one again."""

    def respond(request):
        turns = replies.get(role(request), ["Nothing to add."])
        taken = sum(message["role"] == "assistant" for message in request["messages"])
        return turns[min(taken, len(turns) - 1)]

    server.respond = respond


def first_request(server, name):
    return next(request for request in server.requests if role(request) == name)
