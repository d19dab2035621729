import io
import itertools
import subprocess
import sys
import unicodedata
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from support import command

import par_ppl as pp
from par_ppl.comparatives import evaluation, finding, learners
from par_ppl.comparatives.classifier import Example
from par_ppl.comparatives.labelled import built_in_keywords, read_labelled
from par_ppl.comparatives.sources import SHIPPED, shipped
from par_ppl.comparatives.training import Study
from par_ppl.reading import read_table
from par_ppl.tagging import TAGGERS, get_tagger

find = pp.comparatives.find
KOREAN = {
    "X껌의 원재료는 초산비닐수지인데, Y껌은 천연치클이다.": "implicit",
    "내 생각엔 내일 비가 올 것 같아요.": "none",
    "이 우산은 작년에 산 것과 똑같아요": "equality",
    "소리가 예전 모델이랑 비슷하네요": "similarity",
    "광고와 달리 손잡이가 약해요": "difference",
    "이 텐트가 옆집 것보다 훨씬 가벼워요": "gradable",
    "써 본 도마 중에 제일 튼튼해요": "superlative",
    "언니랑 같이 쓰려고 하나 더 샀어요": "none",
}
ENGLISH = {
    "This kettle boils faster than my old one.": "gradable",
    "It is the quietest fan I have ever owned.": "superlative",
    "Unlike the first edition, this one has an index.": "difference",
    "I like the colour, and it came as soon as I ordered.": "none",
}


def invented(n=80):
    """In this jargon `zorps` compares. `than` always does, and `like` only before `the`."""
    things = itertools.cycle(itertools.product(["lamp", "desk", "sofa", "rug", "bed"], ["red", "old", "big", "tall"]))
    forms = [
        ("my {1} {0} zorps that", "gradable"),
        ("i like {1} {0} stuff", "none"),
        ("my {0} is like the {1} one", "similarity"),
        ("my {1} {0} came", "none"),
        ("my {0} is cheaper than a {1} one", "gradable"),
    ]
    rows = [(form.format(*thing), label) for thing in itertools.islice(things, n // 5) for form, label in forms]
    return pd.DataFrame(rows, columns=["text", "label"])


@pytest.mark.parametrize(("tagger", "cases"), [("kiwi", KOREAN), ("komoran", KOREAN), ("english", ENGLISH)])
def test_the_shipped_weights_tell_the_types_apart(tagger, cases):
    found = find(list(cases), tagger=tagger)
    assert dict(zip(found["sentence"], found["type"], strict=True)) == cases
    assert (found["comparative"] == (found["keyword"] != "")).all()


def test_the_shipped_weights_are_small_and_have_todays_keywords():
    for tagger in SHIPPED:
        assert len((files("par_ppl.comparatives") / "shipped" / f"{tagger}.weights").read_bytes()) < 5e6
        assert shipped(tagger).keywords == built_in_keywords(TAGGERS[tagger])


def test_rows_and_offsets_survive_blanks_blocks_and_two_languages(monkeypatch):
    monkeypatch.setattr(finding, "BLOCK", 2)
    decomposed = unicodedata.normalize("NFD", "배송이 빨랐어요. 전보다 가벼워요")
    texts = [None, "Fine. It is lighter than mine.", "  ", decomposed, "😀\ud83d", "ㅋ" * 1000]
    found = find(iter(texts))
    assert found["row"].tolist() == [1, 1, 3, 3, 4, 5]
    assert found["comparative"].tolist() == [False, True, False, True, False, False]
    assert all(texts[x.row][x.start : x.end] == x.sentence for x in found[:4].itertuples())
    assert found["probability"][3] == find("전보다 가벼워요")["probability"].item()
    assert find(texts, split=False)["row"].tolist() == list(range(6))
    assert find([]).dtypes.equals(found.dtypes)


def test_blocks_come_before_the_texts_end():
    block = next(pp.comparatives.find_in_blocks(itertools.repeat("It is better.")))
    assert len(block) == finding.BLOCK


def test_an_explanation_adds_up_to_the_probability():
    text, classifier = "생각보다 훨씬 조용해요", shipped("kiwi")
    [[sentence]] = get_tagger("kiwi").tag([text])
    parts, line = (
        classifier.reasons(Example.of(sentence.morphemes, classifier.lexicon)),
        find(text, explain=True).iloc[0],
    )
    assert sum(parts.values()) - np.diff(classifier.detector.bias).item() == pytest.approx(logit(line.probability))
    assert line.features.startswith(max(parts, key=parts.get))


def test_a_line_for_each_relation():
    found = find(["It came today.", "The Acme is faster than the Zeta, but it is noisier."], relations=True)
    assert found[["row", "predicate", "preference"]].to_numpy().tolist() == [
        [1, "faster", "better"],
        [1, "noisier", "worse"],
    ]


def test_the_least_sure_are_the_distinct_ones_nearest_the_threshold(monkeypatch):
    monkeypatch.setattr(finding, "BLOCK", 7)
    texts = invented()["text"].tolist() * 2
    every = find(texts).drop_duplicates("sentence")
    nearest = every.iloc[np.argsort(abs(every["probability"] - shipped("english").threshold), kind="stable")[:5]]
    assert pp.comparatives.least_sure(texts, 5)["sentence"].tolist() == nearest["sentence"].tolist()


def test_weights_refuse_another_tagger_or_language():
    with pytest.raises(pp.InputError, match="for the tagger 'kiwi'"):
        find("전보다 낫다", weights=shipped("kiwi"), tagger="komoran")
    with pytest.raises(pp.InputError, match="for the language 'en'"):
        find("전보다 낫다", weights=shipped("english"))
    with pytest.raises(pp.InputError, match="No weights are shipped"):
        find("전보다 낫다", tagger="okt")


def test_training_learns_a_new_keyword_and_keeps_what_it_started_with(tmp_path):
    new, keywords = "our green chair zorps that", pd.DataFrame({"keyword": ["zorps"], "type": "gradable"})
    classifier = pp.comparatives.train(invented(), keywords=keywords, progress=False)
    classifier.save(path := tmp_path / "mine.weights")
    found = find([new, *ENGLISH], weights=path)
    assert not find(new)["comparative"].item()
    assert found["type"].tolist() == ["gradable", *ENGLISH.values()]
    assert found["keyword"][0] == "zorps"
    assert found.equals(find([new, *ENGLISH], weights=classifier))
    assert pp.comparatives.least_sure([*invented()["text"], new], weights=path)["sentence"].tolist() == [new]
    with pytest.raises(pp.InputError, match="trained on 100%"):
        pp.comparatives.evaluate(invented(), weights=classifier)


def test_a_few_lopsided_labels_leave_other_verdicts_alone():
    classifier = pp.comparatives.train(invented(30).query("label == 'gradable'"), progress=False)
    before, after = (find(list(ENGLISH), weights=weights)["probability"] for weights in ("shipped", classifier))
    assert np.abs(logit(after) - logit(before)).max() < 1


def test_one_typed_label_does_not_decide_every_type():
    labels = ["gradable", *invented()["label"][1:].map(lambda label: "no" if label == "none" else "yes")]
    classifier = pp.comparatives.train(invented().assign(label=labels), start="none", progress=False)
    assert find("my bed is like the new one", weights=classifier)["type"].item() == "similarity"


def test_markup_changes_only_the_offsets(small_fit):
    saved = ["It came.", "&#34;Caf&eacute;&#34;<br />It is <b>quieter</b> than my A&amp;B&#33; &#61;SUM(A1)"]
    seen = ["It came.", '"Café"\nIt is quieter than my A&B! =SUM(A1)']
    found = find(saved)
    pd.testing.assert_frame_equal(*(table.drop(columns=["start", "end"]) for table in (found, find(seen))))
    assert [saved[row][start:end] for row, start, end in found[["row", "start", "end"]].to_numpy()] == [
        "It came.",
        "&#34;Caf&eacute;&#34;",
        "It is <b>quieter</b> than my A&amp;B&#33;",
        "&#61;SUM(A1)",
    ]
    assert read_labelled(pd.DataFrame({"text": saved, "label": "no"}))["text"].tolist() == seen
    pd.testing.assert_frame_equal(small_fit.tag(saved), small_fit.tag(seen))


def test_each_text_keeps_its_language_under_weights_for_one():
    texts = ["전보다 가벼워요", "이것도 좋아요", "It is lighter than mine."]
    assert find(texts, weights=shipped("kiwi")).equals(find(texts))
    assert find(texts, tagger="komoran")["comparative"].tolist() == [True, False, True]


def test_what_training_cannot_use_is_named():
    mixed = pd.concat([invented(), pd.DataFrame({"text": ["전보다 가벼워요"], "label": "yes"})])
    with pytest.warns(pp.UnusedWarning, match="1 sentences are not in the language 'en'"):
        assert len(Study.of(mixed).frame) == len(invented())
    with pytest.warns(pp.UnusedWarning, match="no weight: zarps.$"):
        Study.of(invented(), keywords=pd.DataFrame({"keyword": ["zorps", "zarps"], "type": "gradable"}))


def test_groups_are_the_tables_own_column():
    scores = pp.comparatives.evaluate(invented().assign(type=["a", "b"] * 40), weights="shipped", by="type")
    assert scores["sentences"].to_dict() == {"all": 80, "a": 40, "b": 40}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text\n"review, text"\n"two\nlines"\n'),
        ("a.csv", 'Reviews\n\nid,text\n1,"review, text"\n2,"two\nlines"\n'),
        ("a.txt", 'id\ttext\n1\treview, text\n2\t"two\nlines"\n'),
    ],
)
def test_a_table_of_texts_alone(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    assert read_table(tmp_path / name, {"text": None}, "utf-8")["text"].tolist() == ["review, text", "two\nlines"]


def test_an_empty_cell_of_a_lone_column_keeps_its_row(tmp_path):
    pd.DataFrame({"text": ["a", "", "b"]}).to_csv(tmp_path / "a.csv", index=False)
    assert read_table(tmp_path / "a.csv", {"text": None}, "utf-8")["text"].tolist() == ["a", "", "b"]


def test_the_papers_split_is_made_from_the_training_rows_alone():
    frame = pd.concat([invented(), pd.DataFrame({"text": [f"older than {n}" for n in range(3)], "label": "none"})])
    study = Study.of(frame, preset="paper")
    precise, spoilt = (study.papers(np.arange(n), 3, learners.naive_bayes) for n in (81, 83))
    assert precise.outright["than"] == 16 / 17
    assert "than" not in spoilt.outright
    found = find(["older than 9", "my red lamp zorps that"], weights=precise)
    assert found["comparative"].tolist() == [True, False]
    unseen = pd.DataFrame({"text": ["newer than 9", "it came"], "label": ["yes", "no"]})
    assert pp.comparatives.evaluate(unseen, weights=precise)["f1"].item() == 1


def test_naive_bayes_is_the_textbooks():
    weights = learners.naive_bayes([{"a", "b"}, {"a"}, {"b", "c"}], ["comparative", "comparative", "none"])
    assert np.exp(weights.log_odds({"a", "c"})) == pytest.approx(2 * (3 / 6 * 1 / 6) / (1 / 5 * 2 / 5))


def test_folds_judge_each_row_once_and_hold_out_its_copies():
    frame = pd.concat([invented(), invented(10).assign(text=lambda x: x["text"].str.upper() + "!")])
    study = Study.of(frame, extra=invented(20), start=None, progress=False)
    plain, folds = study.frame["text"].str.lower().str.rstrip("!").to_numpy(), list(evaluation._folds(study, 4))
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(90))
    assert all(set(plain[kept]).isdisjoint(plain[held]) and max(kept) >= 90 for kept, held in folds)


def test_scores_are_those_worked_by_hand():
    judged = pd.DataFrame(
        {
            "label": ["gradable", "equality", "comparative", "none", "none"],
            "comparative": [True, False, True, True, True],
            "probability": [1.0, 0.2, 0.9, 0.9, 0.6],
            "type": ["gradable", "gradable", "gradable", "gradable", "gradable"],
        }
    )
    expected = [5, 3, 2 / 4, 2 / 3, 4 / 7, 1 / 2, (0.8 + 0.8 + 0.6) / 5]
    assert list(evaluation.score(judged).values()) == pytest.approx(expected)


def test_folds_do_not_start_from_weights_that_saw_them(monkeypatch):
    starts, written = [], pd.read_csv(files("par_ppl").parent / "training" / "written_en.tsv", sep="\t")[::20]
    monkeypatch.setattr(Study, "train", lambda study, _: starts.append(study.start) or shipped("english"))
    with pytest.warns(pp.OverlapWarning):
        pp.comparatives.evaluate(written, folds=2, progress=False)
    pp.comparatives.evaluate(invented(), folds=2, progress=False)
    assert starts == [None, None, shipped("english"), shipped("english")]


def test_labels_as_people_type_them(tmp_path):
    (path := tmp_path / "l.csv").write_text("My labels\nSentence,LABEL\na,YES\nb, None \nc,\nd,Gradable\ne,0\n")
    assert read_labelled(path)["label"].tolist() == ["comparative", "none", "gradable", "none"]
    with pytest.raises(pp.InputError, match="'gradible' in data row 1"):
        read_labelled(pd.DataFrame({"text": ["a"], "label": "gradible"}))


def test_the_commands(tmp_path):
    (lines := tmp_path / "lines.txt").write_bytes("\ufeff=1, 전보다 가벼워요\r\n\r\n그냥 그래요\r\n".encode())
    found = pd.read_csv(io.StringIO(command("comparatives", "find", lines, "--csv", "--no-split").stdout))
    assert list(found)[:6] == ["row", "sentence", "comparative", "probability", "type", "keyword"]
    assert found["sentence"].fillna("").tolist() == ["'=1, 전보다 가벼워요", "", "그냥 그래요"]
    assert found["comparative"].tolist() == [True, False, False]

    invented().to_csv(labelled := tmp_path / "labelled.csv", index=False)
    assert "left as it is" in command("comparatives", "train", labelled, "--out", labelled, expect=1).stderr
    command("comparatives", "train", labelled, "--preset", "paper", "--out", weights := tmp_path / "w")
    assert "cheaper than a red one" in command("comparatives", "find", labelled, "--weights", weights).stdout
    assert "damaged" in command("comparatives", "find", lines, "--weights", labelled, expect=1).stderr


def test_the_papers_table():
    table = pp.comparatives.paper_table(invented(), folds=2, progress=False).set_index("system")
    assert table["radius"].fillna(0).tolist() == [0, 0, 0, 2, 3, 4, 2, 3, 4]
    assert table.loc["unigram MaxEnt", "f1"] == 1
    assert table.loc["keywords + MaxEnt", "precision"].min() > table.loc["keywords alone", "precision"]
    assert table.loc["keywords + MaxEnt", "recall"].max() <= table.loc["keywords alone", "recall"] < 1


def test_finding_needs_no_jax():
    code = "import sys, par_ppl as pp; pp.comparatives.find('It is better.'); sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
