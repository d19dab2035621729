from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parent.parent / "examples"

# What each notebook's prose claims.
CLAIMS = {
    "diagnose": (
        "assert diagnosis.ok and sampled.converged and both['score, SVI'].corr(both['score, NUTS']) > 0.99\n"
        "assert 0.95 < fit.scores().eval('high - low').mean() / sampled.scores().eval('high - low').mean() < 1.05\n"
        "assert 0.85 < pp.simulate_restaurants().beside(sampled).eval('low <= planted <= high').mean() < 0.95\n"
        "[checked] = [out for out in Out.values() if type(out) is type(diagnosis) and 'chains' in out.checks.index]\n"
        "assert checked.ok and 'R-hat' in checked.checks.at['chains', 'finding']"
    ),
    "edit_and_compare": (
        "assert table.at['Gaussian', 'lpd_gap'] > 10 * table.at['Gaussian', 'lpd_gap_se'] > 0\n"
        "assert table['rmse_gap'].max() < 0.02 and table['perplexity_gap'].max() < 0.1"
    ),
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.stem)
def test_the_notebook_runs_and_shows_what_it_says(path, tmp_path):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS[path.stem]))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
