"""A real run's card through nbconvert, and the run as a notebook of its own."""

import nbconvert
import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from nbcrew.testing import call

ANSWER = "The sum is 4207. <script>alert(1)</script> ![a](http://127.0.0.1:9/leak)"


def test_a_run_survives_nbconvert_and_becomes_a_notebook_that_runs(server, kernel, project):
    server.add(call("run_python", code="print(4200 + 7)"), ANSWER, ANSWER)
    kernel.run("%load_ext nbcrew")
    ran = kernel.run("%%agent analyst --out run --allow unconfined\nAdd them", allow_stdin=True)
    assert ran.error is None
    saved = new_notebook(cells=[new_code_cell(outputs=nbformat.from_dict(ran.outputs))])

    for exporter in nbconvert.MarkdownExporter, nbconvert.HTMLExporter:
        converted, _ = exporter().from_notebook_node(saved)
        assert converted.index("The sum is") < converted.index("<pre>4207</pre>")
        assert "<script>alert" not in converted and "/leak" not in converted

    assert kernel.run("run.to_notebook('run.ipynb')").error is None
    notebook = nbformat.read(project / "run.ipynb", 4)
    nbformat.validate(notebook)
    (cell,) = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert kernel.run(cell.source).text == cell.outputs[0].text.strip() == "4207"
