import itertools
import unicodedata

import numpy as np
import pandas as pd
import pytest

import par_ppl as pp
from par_ppl.comparatives import features
from par_ppl.comparatives.labelled import built_in_keywords, read_keywords
from par_ppl.comparatives.lexicon import TYPES, Keyword, Lexicon
from par_ppl.tagging import Morpheme, get_tagger


def morphemes(text):
    return [Morpheme(*word.split("/"), 0, 0) for word in text.split()]


def spans(pattern, text):
    return [match.spans for match in Lexicon([Keyword("k", "gradable", pattern)]).matches(morphemes(text))]


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("보다/J", "그것/NP 보다/JKB 보다/MAG", [((1, 2),)]),
        ("차이 */J? 없", "차이/NNG 없/VA 차이/NNG 가/JKS 없/VA", [((0, 2),), ((2, 5),)]),
        ("*/NNP|SL 처럼", "물/NNG 처럼/JKB X/SL 처럼/JKB", [((2, 4),)]),
        ("~제일", "여기/NP 제/XPN 일/NR 싸/VA", [((1, 3),)]),
        ("~닮", "원숭이닮음/NNP", [((0, 1),)]),
        ("는 ... 인데 ... 는", "는/J 는/J 인데/E 는/J", [((0, 1), (2, 3), (3, 4))]),
        ("는 ... 인데 ... 는", "인데/E 는/J 는/J", []),
        ("a b", "b/X", []),
    ],
)
def test_each_kind_of_pattern(pattern, text, expected):
    assert spans(pattern, text) == expected


def test_a_sequence_is_found_just_when_brute_force_finds_it():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(300):
        parts = ["".join(rng.choice(list("ab"), rng.integers(1, 3))) for _ in range(3)]
        text = "".join(rng.choice(list("abc"), 8))
        expected = any(
            all(text.startswith(part, start) for part, start in zip(parts, starts, strict=True))
            and all(starts[n] + len(parts[n]) <= starts[n + 1] for n in (0, 1))
            for starts in itertools.combinations(range(8), 3)
        )
        assert bool(spans(" ... ".join(map(" ".join, parts)), " ".join(f"{x}/X" for x in text))) == expected
        outcomes.add(expected)
    assert outcomes == {True, False}


def test_the_papers_windows_are_every_run_that_holds_the_keyword():
    sentence = morphemes("비/nc 오/pv ㄹ/etm 것/nbn 같/pa 았/ep 다/ef ./sf")
    [match] = Lexicon([Keyword("같다", "equality", "같")]).matches(sentence)
    found = features.of_sentence(features.Context(sentence), [match], 3)
    assert len(found) == 16
    assert {"window: pv etm nbn 같/pa ep ef sf", "window: 같/pa", "window: nbn 같/pa ep"} <= found


def test_the_korean_lexicon_has_words_phrases_and_sequences_of_every_type():
    keywords = built_in_keywords("ko")
    assert len({keyword.keyword for keyword in keywords}) >= 177
    assert {keyword.type for keyword in keywords} == set(TYPES)
    assert {("..." in k.pattern, " " in k.pattern) for k in keywords} == {(False, False), (False, True), (True, True)}


@pytest.mark.parametrize(
    ("tagger", "keyword", "sentence"),
    [
        ("kiwi", "씹어 먹다", "다른 폰들을 씹어먹네요"),
        ("kiwi", "남들은 … 이건", "남들은 비싼데 이건 싸요"),
        ("kiwi", "발라버렸어요", "전작을 발라버렸네"),
        ("kiwi", "VS", "아이폰 Vs 갤럭시"),
        ("english", "A Cut Above", "It is a cut above mine."),
        ("english", "can't touch", "Mine can’t touch it."),
    ],
)
def test_a_keyword_needs_no_pattern(tagger, keyword, sentence, tmp_path):
    text, tagger = f"\ufeffKeyword;Type\r\n\r\n{keyword};Gradable\r\n", get_tagger(tagger)
    (path := tmp_path / "k.csv").write_bytes(unicodedata.normalize("NFD", text).encode())
    lexicon = Lexicon(read_keywords(path, tagger=tagger))
    assert [len(lexicon.matches(x.morphemes)) for [x] in tagger.tag([sentence, "좋아요 fine"], split=False)] == [1, 0]


@pytest.mark.parametrize(
    ("kind", "pattern"), [("best", "a"), ("gradable", "a ..."), ("gradable", "*"), ("gradable", "a?")]
)
def test_a_faulty_keyword_is_named(kind, pattern):
    with pytest.raises(pp.InputError, match="'mine'"):
        Lexicon(read_keywords(pd.DataFrame({"keyword": ["mine"], "type": kind, "pattern": pattern})))
