"""Each example notebook runs, and shows what its prose says."""

import pytest
from notebooks import EXAMPLES, run_notebook
from support import score_coverage


def count(notebook, kind):
    return sum(kind in output for output in notebook.outputs)


def test_every_notebook_has_a_test_here():
    assert all(f"test_{path.stem}" in globals() for path in EXAMPLES.glob("*.ipynb"))


def test_diagnose(diagnose_notebook, restaurants):
    run = diagnose_notebook
    assert run.diagnosis.ok
    assert run.sampled.converged
    assert run.checked.ok
    assert "R-hat" in run.checked.checks.at["chains", "finding"]
    assert run.both["score, SVI"].corr(run.both["score, NUTS"]) > 0.99
    by_svi, by_nuts = (fit.scores().eval("high - low").mean() for fit in (run.fit, run.sampled))
    assert by_svi == pytest.approx(by_nuts, rel=0.05)
    assert 0.85 < score_coverage(run.sampled, restaurants) < 0.95
    assert count(run, "image/png") == 4


def test_edit_and_compare():
    run = run_notebook("edit_and_compare")
    assert run.table.at["Gaussian", "lpd_gap"] > 10 * run.table.at["Gaussian", "lpd_gap_se"] > 0
    assert run.table["rmse_gap"].max() < 0.02
    assert run.table["perplexity_gap"].max() < 0.1
    assert (count(run, "image/png"), count(run, "image/svg+xml")) == (1, 1)
