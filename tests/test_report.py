"""The report in headless Chromium, against the fit's own tables and a planted truth."""

import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import SEEDS, planted
from playwright.sync_api import sync_playwright

import par_ppl as pp
from par_ppl import cli
from par_ppl.reader import Reader
from par_ppl.report import items, quotes

MARKUP = """</script><img src=x onerror="document.title=1"><!-- &amp; {x}"""
NAME = f"{MARKUP} \u202eInn"
SENTENCE = f"The waiter server manager host crew {MARKUP} was great lovely great."
REVIEWS, TRUTH = planted()
REVIEWS = REVIEWS.assign(item_name=REVIEWS["item_name"].mask(REVIEWS["item"] == "place 1", NAME))
REVIEWS.loc[REVIEWS.query("item == 'place 1'").index, ["text", "rating"]] = SENTENCE, 5
REVIEWS.loc[REVIEWS.query("item == 'place 2'").index[0], "text"] += " The bill was cheaper than at the old place."
REVIEWS.loc[len(REVIEWS)] = {"user": "diner 0", "rating": 3, "text": "Of no item."}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    REVIEWS.to_csv(folder / "diners.csv", index=False)
    (folder / "seeds.toml").write_text("\n".join(f"{name} = {words}" for name, words in SEEDS.items()))
    options = f"--aspect-words={folder}/seeds.toml --properties 3 --aspects 4 --restarts 0 --keep-fit {folder}/kept.fit"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert cli.main(["analyze", str(folder / "diners.csv"), "--group-by", "chain", *options.split()]) == 0
    return folder


@pytest.fixture(scope="module")
def fit(folder):
    """As if its model were one's own and had not been given again, so that its pages run no model."""
    kept = replace(pp.load(folder / "kept.fit"), built_in=False)
    return kept.rename({kept.tag("garage valet")["aspect"].item(): "parking"})


@pytest.fixture(scope="module")
def tab():
    if not (chromium := shutil.which("chromium")) and "CI" not in os.environ:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium or "chromium", args=QUIET).new_page()


@pytest.fixture
def visit(tab):
    """Every visit must end with no error, no breach of the page's policy, and no request but for the file."""
    seen, asked = [], []
    listeners = {
        "pageerror": lambda error: seen.append(error),
        "console": lambda message: seen.append(message.text),
        "request": lambda request: seen.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def go(path, width=1200):
        tab.set_viewport_size({"width": width, "height": 800})
        asked.append(path.as_uri())
        tab.goto(asked[-1])
        return tab

    yield go
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert seen == asked


@pytest.fixture(scope="module")
def path(fit, folder):
    fit.report(folder / "items.html", item="place 0", title=MARKUP, progress=False)
    return folder / "items.html"


@pytest.fixture
def page(visit, path):
    return visit(path)


@pytest.fixture
def page_of(visit, tmp_path):
    def written(fit, **options):
        fit.report(tmp_path / "page.html", progress=False, **options)
        return visit(tmp_path / "page.html")

    return written


def numbers(text):
    return [float(found.replace("−", "-").replace(",", "")) for found in re.findall(r"−?\d[\d,]*(?:\.\d+)?", text)]


def cells(page, rows):
    return page.eval_on_selector_all(rows, "rows => rows.map(row => [...row.children].map(cell => cell.innerText))")


def table_of(page):
    table = pd.DataFrame(cells(page, "#table tbody tr"), columns=cells(page, "#table thead tr")[0])
    return table.set_index(table.pop(table.columns[0]).str.partition("\n")[0])


def choose(page, box, name):
    page.fill(box, name)
    page.press(box, "Enter")


def assert_card(page, card):
    shown = {row[0]: row for row in cells(page, "#card summary")}
    assert shown.keys() == set(card["aspect"])
    for row in card.itertuples():
        _, _, score, standing, _ = shown[row.aspect]
        assert numbers(score) == pytest.approx([row.score, row.low, row.high], abs=0.0051)
        assert numbers(standing) == [row.rank, row.of]
        assert {"wins": "ahead", "loses": "behind", "unclear": "no clear gap"}[row.verdict] in standing


def test_analyze_names_its_page_and_gives_the_verdict_and_a_command_with_no_folder(visit, folder):
    page = visit(folder / "diners.html")
    assert page.title() == "Review report: diners"
    assert page.locator(".findings li").count() >= 3
    assert set(table_of(page).index) == set(REVIEWS["chain"].dropna())
    verdicts = page.eval_on_selector_all(
        "[data-check]", "rows => rows.map(x => [x.dataset.check, x.firstChild.className])"
    )
    checks = pp.load(folder / "kept.fit").diagnose(restarts=0).checks["verdict"]
    assert dict(verdicts) == ("tag " + checks).to_dict()
    method = page.inner_text("#method")
    assert "1 rows dropped for having no item" in method
    assert "par-ppl analyze diners.csv --group-by chain --aspect-words=seeds.toml" in method
    assert "staff: server, waiter" in method
    assert not re.search(rf"{re.escape(str(folder))}|diner \d", (folder / "diners.html").read_text("utf-8"))


def test_the_findings_are_the_planted_ones(page, fit):
    found = dict(zip(*(page.locator(f".findings {x}").all_inner_texts() for x in ("h3", "p")), strict=True))
    effect = fit.importance().set_index("aspect").loc["staff", "effect"]
    assert numbers(found["Ratings follow staff most closely"]) == [round(effect, 2)]
    staff = fit.scores(aspect="staff").query("enough")
    [differ] = [headline for headline in found if headline.startswith("Items differ on staff")]
    assert numbers(differ) == [(staff["low"] > 0).sum(), (staff["high"] < 0).sum()]
    assert "The reviews’ words show 3 kinds of item" in found
    for verdict, word in ("wins", "ahead of"), ("loses", "behind"):
        said = "".join(headline.partition(" on ")[2] for headline in found if f"house 0 is {word}" in headline)
        card = fit.scorecard("place 0")
        assert {name for name in card["aspect"] if name in said} == set(card["aspect"][card["verdict"] == verdict])


def test_shuffled_opinions_have_no_foremost_aspect_and_no_trend(page_of, fit):
    rng, heard = np.random.default_rng(0), fit.opinions.heard
    heard = heard._replace(mentioned=np.ones_like(heard.mentioned), weight=np.ones_like(heard.weight))
    alike = np.column_stack([rng.permutation(heard.sentiment[:, 0]) for _ in range(4)])
    opinions = replace(fit.opinions, heard=heard._replace(sentiment=alike))
    rows = replace(fit.rows, rating=rng.permutation(fit.rows.rating))
    headlines = page_of(replace(fit, opinions=opinions, rows=rows)).locator(".findings h3").all_inner_texts()
    assert headlines
    assert not [headline for headline in headlines if re.search("most closely|most often (about|for)|2023", headline)]


def test_general_talk_stays_out_of_the_findings_unless_the_user_named_it(page_of, fit, monkeypatch):
    monkeypatch.setitem(quotes.BUDGETS, "en", quotes.Budget(5000, 2000, 25, 220))
    page = page_of(fit.rename({"staff": "waiter/recommend/server", "price": "recommend"}))
    assert "waiter" not in " ".join(page.locator(".findings h3").all_inner_texts())
    assert page.locator("#topics details h3").all_text_contents() == ["waiter/recommend/server"]
    assert "recommend" in page.locator("#table th:visible").all_text_contents()
    assert "waiter/recommend/server" not in page.locator("#table th:visible").all_text_contents()
    page.check("#general")
    assert "waiter/recommend/server" in page.locator("#table th:visible").all_text_contents()


def test_the_table_has_the_fits_scores_and_can_be_sorted_and_searched(page, fit):
    scores = fit.scores().set_index(["name", "aspect"])
    page.locator("#table thead").get_by_role("button", name="price").press("Enter")
    assert page.inner_text("th[aria-sort=descending]") == "price"
    while page.is_visible("#table-more"):
        page.click("#table-more")
    table = table_of(page)
    assert table["price"].iloc[-1] == "–"
    table = table.iloc[:-1]
    assert table.index.tolist() == fit.scores(aspect="price").query("enough")["name"].tolist()
    for (name, aspect), text in table[list(TRUTH)].stack().items():
        row = scores.loc[name, aspect]
        assert numbers(text) == pytest.approx([row["score"]], abs=0.0051)
        assert ("▲" in text, "▼" in text) == (row["low"] > 0, row["high"] < 0)
    page.fill("#search", "house 17 ITALIAN")
    assert table_of(page).index.tolist() == ["Italian house 17"]
    page.click("#table tbody button")
    assert page.inner_text("#card h3") == "Italian house 17"


def test_a_scorecard_is_the_fits_against_any_competitors(page, fit):
    assert_card(page, fit.scorecard("place 0"))
    choose(page, "#choose", "place 5")
    assert page.locator(".rivals button").count() == 10
    assert_card(page, fit.scorecard("place 5"))
    for _ in range(10):
        page.locator(".rivals button").first.dispatch_event("click")
    choose(page, "#add", "house 33")
    assert_card(page, card := fit.scorecard("place 5", ["place 33"]))
    versus = fit.versus("place 5", "place 33").set_index("aspect")["verdict"]
    assert card["verdict"].tolist() == versus[card["aspect"]].tolist()


def test_quotes_are_the_items_own_on_that_aspect_and_side(page, fit):
    behind = fit.sentences("place 0")
    for aspect in TRUTH:
        for tone, side in ("praise", "sentiment > 0"), ("complaint", "sentiment < 0"):
            quoted = page.locator(f"[data-aspect={aspect}] .{tone} bdi").all_text_contents()
            assert len(quoted) == quotes.EACH_SIDE
            assert set(quoted) <= set(behind[behind["aspect"] == aspect].query(side)["sentence"])


def test_trends_are_the_fits_for_the_corpus_and_the_item(page, fit):
    chart = page.locator("figure", has_text="staff")
    for line, item in ("all", None), ("own", "place 0"):
        trend = fit.trend(item, "staff", "quarter").query("enough")
        points = [text.split(": ") for text in chart.locator(f".{line} title").all_text_contents()]
        assert [period for period, _ in points] == trend["period"].tolist()
        assert [numbers(text)[0] for _, text in points] == pytest.approx(trend["score"].tolist(), abs=0.006)


def test_comparisons_can_be_searched(page):
    page.fill("#comparison-search", "cheaper")
    page.select_option("#comparison-preference", "better")
    [line] = page.locator("#comparison-list li").all_inner_texts()
    assert "The bill was cheaper than at the old place." in line
    assert "Italian house 2 · price" in line
    page.select_option("#comparison-aspect", label="Any")
    page.fill("#comparison-search", "no such words")
    assert not page.locator("#comparison-list li").count()


def test_text_stays_text(page, path):
    choose(page, "#choose", "place 1")
    assert page.inner_text("#card h3") == NAME.replace("\u202e", r"\u202e")
    assert SENTENCE in page.locator("#card blockquote bdi").all_text_contents()
    assert page.title() == page.inner_text("h1") == MARKUP
    assert not page.locator("img").count()
    assert "\u202e" not in path.read_text("utf-8")


def test_a_phone_needs_no_sideways_scroll_and_every_control_has_a_name(visit, path):
    page = visit(path, 360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    named = "all => all.every(x => (x.labels[0] ?? x).textContent.trim())"
    assert page.eval_on_selector_all("input, select, button", named)


def test_korean_is_throughout_and_hidden_topics_are_gone(page_of, fit, monkeypatch):
    monkeypatch.setitem(quotes.BUDGETS, "ko", quotes.Budget(5000, 2000, 10, 120))
    fit = replace(fit, encoding=replace(fit.encoding, reader=Reader("ko", "kiwi")))
    kind = fit.properties()["topic"][0]
    page = page_of(fit.hide("decor", kind).rename({"staff": "직원"}))
    assert page.get_attribute("html", "lang") == "ko"
    assert set(list(table_of(page))[2:]) == {"직원", "price", "parking"}
    assert "평점과 가장 밀접한 항목은 직원입니다" in page.inner_text("#findings")
    assert "대상이 없어 제외한 행: 1" in page.inner_text("#method")
    assert not re.search(f"decor|{kind}", page.content().partition("</style>")[2])
    page.eval_on_selector_all("bdi, blockquote, pre, option, #comparison-list p", "all => all.forEach(x => x.remove())")
    assert not re.search(r"[A-Za-z]+ [a-z]+ [a-z]+", page.inner_text("body"))


def test_a_large_corpus_is_cut_to_the_budget_and_the_page_says_so(page_of, fit, monkeypatch):
    monkeypatch.setattr(items, "MOST_CELLS", 40)
    monkeypatch.setattr(quotes, "QUOTE_BYTES", 3000)
    monkeypatch.setitem(quotes.BUDGETS, "en", quotes.Budget(20_000, 5000, 25, 220))
    rare = REVIEWS["item"].value_counts().index[-1]
    page = page_of(fit, item=rare)
    assert len(table_of(page)) == 10
    assert page.inner_text("#card h3") == fit.scores(rare)["name"][0]
    assert 2000 < len(page.text_content("#quotes")) < 3000
    assert "the 10 most reviewed of the 60 items" in page.inner_text("#items")
    assert numbers(re.search(r"Quotes were chosen from \S+", page.inner_text("#method"))[0])[0] < 200
    assert "drawn at random, with seed 0" in page.inner_text("#comparisons")


@pytest.mark.parametrize("rated", [True, False])
def test_one_item_with_no_dates_has_scores_in_sentiment(page_of, fit, rated, monkeypatch):
    monkeypatch.setitem(quotes.BUDGETS, "en", quotes.Budget(5000, 2000, 25, 220))
    labels = fit.encoding.labels | {"item": pd.Index(["only"])}
    encoding = replace(fit.encoding, ratings=fit.encoding.ratings * rated, labels=labels)
    rows = replace(fit.rows, item=0 * fit.rows.item, rating=np.where(rated, fit.rows.rating, np.nan))
    opinions = replace(fit.opinions, reviews=fit.opinions.reviews[[]], columns={})
    lone = replace(fit, encoding=encoding, rows=rows, opinions=opinions)
    page = page_of(lone)
    assert "in sentiment" in page.inner_text("#scorecard")
    assert ("Ratings follow staff" in page.inner_text("#findings")) == rated
    assert "one item" in page.inner_text("#items")
    assert "no dates" in page.inner_text("#trends")
    shown = {row[0]: numbers(row[2])[0] for row in cells(page, "#card summary")}
    assert shown == pytest.approx(lone.scores().set_index("aspect")["score"].to_dict(), abs=0.0051)


def test_a_fit_without_text_has_scores_and_says_what_it_lacks(page_of, fitted):
    page = page_of(replace(fitted, built_in=False, model=None, status="step limit"))
    assert "stopped before its answer had settled" in page.inner_text(".warning")
    assert "keeps no text" in page.inner_text("#comparisons")
    assert "pp.fit(par, corpus, 'map', seed=0, properties=5, aspects=6)" in page.inner_text("#method")
    scores = fitted.scores().set_index(["item", "aspect"])["score"]
    for (item, aspect), text in table_of(page).iloc[:, 2:].stack().items():
        assert numbers(text) == pytest.approx([scores[item, aspect]], abs=0.0051)
    assert page.locator("#card .row svg.plot").count() == 6


def test_report_replaces_a_report_but_only_with_a_whole_one(fit, path, tmp_path, monkeypatch, capsys):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(quotes.BUDGETS, "en", quotes.Budget(5000, 5000, 25, 220))
    fit.save("a.fit")
    old = shutil.copy(path, tmp_path / "a.html")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert cli.main(["report", "a.fit"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.fit", "a.html"]
    assert old.read_bytes() == path.read_bytes()
    assert cli.main(["report", "a.fit", "--language", "ko"]) == 0
    assert "par-ppl report a.fit --language ko" in old.read_text("utf-8")
