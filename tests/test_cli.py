import io
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import support
from support import command, crossed_ratings

import par_ppl as pp
from par_ppl import display, grammar
from par_ppl.cli import main


def csv(*arguments):
    return pd.read_csv(io.StringIO(command(*arguments, "--csv").stdout))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, restaurants):
    folder = tmp_path_factory.mktemp("cli")
    restaurants.reviews.rename(columns={"user": "who"}).to_csv(folder / "reviews.csv", index=False)
    (folder / "models.py").write_text("raise SystemExit('a user may have a models.py')")
    model = "--model", "par", "--properties", 5, "--aspects", 6
    done = command("fit", "reviews.csv", "--user-column", "who", *model, "--out", "r.fit", cwd=folder)
    assert len(done.stdout.splitlines()) == 11
    assert "converged" in done.stderr
    return folder


def test_ctrl_c_does_not_replace_an_older_fit(fitted, tmp_path, monkeypatch):
    fitted.save(out := tmp_path / "a.fit")
    monkeypatch.setattr("par_ppl.command_steps.to_fit", lambda _: None)
    monkeypatch.setattr("par_ppl.command_steps.fitted", lambda *_: replace(fitted, status="interrupted"))
    assert main(["fit", "reviews.csv", "--out", str(out)]) == 130
    assert [pp.load(tmp_path / name).status for name in ("a.fit", "a.interrupted.fit")] == ["converged", "interrupted"]


def test_describe(tmp_path):
    (tmp_path / "a.csv").write_text("user,item,rating,text\n007,x,5,Good\n7,x,2, \n7,y,,Bad\nTotal,,7,\n")
    expected = {"reviews": 3, "reviews_with_text": 2, "users": 2, "items": 2, "mean_rating": 3.5}
    assert csv("describe", tmp_path / "a.csv").to_dict("records") == [expected]


@pytest.mark.parametrize("table", ["topics", "properties", "scores", "users", "noise_scale"])
def test_show_gives_what_python_gives(folder, fitted, table):
    expected = fitted.table(table) if table in fitted.tables else getattr(fitted, table)()
    pd.testing.assert_frame_equal(csv("show", folder / "r.fit", table), expected, atol=1e-5)


def test_predict(folder, fitted):
    (folder / "pairs.csv").write_text("item,user,score\nrestaurant 9,diner 3,high\nrestaurant 1,stranger,low\n")
    expected = fitted.predict([("diner 3", "restaurant 9"), ("stranger", "restaurant 1")])
    pd.testing.assert_frame_equal(
        csv("predict", folder / "r.fit", folder / "pairs.csv"), expected, atol=1e-5, check_dtype=False
    )


def test_an_unconverged_fit_says_so_when_shown(fitted, tmp_path):
    replace(fitted, status="interrupted").save(tmp_path / "a.fit")
    assert "not converged" in command("show", tmp_path / "a.fit", "topics").stderr


def test_show_and_describe_do_not_import_jax(folder):
    code = (
        "import sys; from par_ppl.cli import main; assert main(['show', 'r.fit', 'scores']) == 0; "
        "assert main(['describe', 'reviews.csv', '--user-column', 'who']) == 0; assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("describe absent.csv", "No such file"),
        ("fit reviews.csv --out reviews.csv", "is the file to be read"),
        ("fit reviews.csv --out absent/a.fit", "folder must exist"),
        ("fit reviews.csv --model pra", "Unknown model"),
        ("fit reviews.csv --model absent.py:f", "does not exist"),
        ("fit reviews.csv --user-column who --topics 3", "properties, aspects"),
        ("show reviews.csv topics", "not a par-ppl fit"),
        ("show r.fit typo", "item_strengths"),
    ],
)
def test_errors_are_one_line(folder, arguments, message):
    [line] = command(*arguments.split(), expect=1, cwd=folder).stderr.splitlines()[-1:]
    assert line.startswith("par-ppl: error: ")
    assert message in line


def test_options_are_read_as_python_values():
    parsed = [grammar._option(text) for text in ("paper=true", "word-weight=0.1", "documents=user")]
    assert parsed == [("paper", True), ("word_weight", 0.1), ("documents", "user")]


def test_ids_stay_text_in_a_spreadsheet_and_a_terminal(capsys):
    ids = ["=1+1", "@SUM(A1)", "-2+cmd|x", "-7XuL_x", "007", "a\x1b[2Jb"]
    table = pd.DataFrame({"item": ids, "score": -1.5})
    display.write_csv(table)
    assert capsys.readouterr().out.split()[1:6] == [
        f"{cell},-1.5" for cell in ["'=1+1", "'@SUM(A1)", "'-2+cmd|x", *ids[3:5]]
    ]
    display.print_table(table)
    assert r"a\x1b[2Jb" in capsys.readouterr().out


def test_every_public_name_exists():
    assert all(getattr(pp, name) for name in pp.__all__)


def test_diagnose_evaluate_and_show_the_model(folder, fitted, restaurants):
    assert "No problem was found" in command("diagnose", folder / "r.fit", "--restarts", 0).stdout
    restaurants.reviews[:300].to_csv(folder / "some.csv", index=False)
    expected = fitted.evaluate(restaurants.reviews[:300]).reset_index()
    pd.testing.assert_frame_equal(csv("evaluate", folder / "r.fit", folder / "some.csv"), expected, rtol=1e-4)
    assert "Dirichlet(concentration=0.5)" in command("show", folder / "r.fit", "model").stdout


def test_sample_and_compare_a_model_of_ones_own(tmp_path):
    crossed_ratings(300).reviews.to_csv(tmp_path / "r.csv", index=False)
    model = ["--model", f"{support.__file__}:biases"]
    nuts = ["--method", "nuts", "--sites", "item_bias", "--chains", 2, "--warmup", 100, "--draws", 400]
    assert "by NUTS" in command("fit", "r.csv", *model, *nuts, "--out", "a.fit", cwd=tmp_path).stderr
    assert pp.load(tmp_path / "a.fit").stats["diverging"].shape == (2, 400)
    assert csv("diagnose", tmp_path / "a.fit", *model).set_index("check").at["chains", "verdict"] == "ok"
    arguments = []
    for name, noise in ("right", 0.8), ("wrong", 0.2):  # two models of one name
        source = f"{Path(support.__file__).read_text()}\ndef edit(data): biases(data, noise={noise})"
        (path := tmp_path / f"{name}.py").write_text(source)
        pp.fit(runpy.run_path(str(path))["edit"], crossed_ratings(300), progress=False).save(tmp_path / name)
        arguments = [*arguments[:1], tmp_path / name, *arguments[1:], "--model", f"{path}:edit"]
    table = csv("compare", *arguments, "--folds", 2)
    assert table["lpd_gap"][0] == 0 < table["lpd_gap"][1]
