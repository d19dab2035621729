"""Properties of the tokenisers, the keyword matcher and fit files, on generated input. The seeds are fixed."""

import re
import unicodedata
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import par_ppl as pp
from par_ppl.comparatives.lexicon import Keyword, Lexicon
from par_ppl.reader import Reader
from par_ppl.tagging import Morpheme, get_tagger

ENGLISH, KOREAN = Reader(), Reader("ko", "kiwi")
ODD = [
    *" \n\r\t\0.,!?'’-&;<>_\xad\u200b\u0301\u1100\u1161\u11a8İßﬁ½😀ㅋ",
    "n't",
    "'s",
    "<br>",
    "www.",
    "but",
    "좋아요",
    "안 ",
    "맛이",
]
any_text = st.lists(st.sampled_from(ODD) | st.text(max_size=4) | st.text("abA1", max_size=4), max_size=12).map("".join)


def examples(count):
    return settings(
        max_examples=count, derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
    )


def sentences_of(reader, texts):
    """For each text, the words of each sentence. It checks the offsets on the way."""
    tokens = reader.read(pd.Series(texts, dtype="str")).without_pauses()
    words, cuts = tokens.vocabulary[tokens.words].tolist(), tokens.sentence_offsets.tolist()
    assert cuts == sorted({0, *cuts, *tokens.text_offsets, len(words)})
    return [[words[a:b] for a, b in pairwise(cuts) if start <= a < end] for start, end in pairwise(tokens.text_offsets)]


@st.composite
def written(draw, words, endings, gaps, stops):
    """A text, and the sentences of words that it was written from."""
    sentences, text = draw(st.lists(st.lists(words, min_size=1, max_size=4), max_size=3)), ""
    for sentence in sentences:
        for number, word in enumerate(sentence):
            text += draw(st.sampled_from(gaps)) * bool(number)
            text += draw(st.sampled_from([word, word.upper()])) + draw(st.sampled_from(endings(word)))
        text += draw(st.sampled_from(stops))
    return unicodedata.normalize(draw(st.sampled_from(["NFC", "NFD"])), text), sentences


english = written(
    st.sampled_from(["café", "b12", "don't", "o'clock", "room", "ok", "naïve"]),
    lambda _: ["", "'s", "’S", "&#39;s", "\xad"],
    [" ", "\t", ", ", "-", " (", " 42 ", " a ", " 😀 ", " &amp; ", " https://a.example/b.c ", " <b>", "\xa0", '" "'],
    [". ", "!", "?! ", "\n", "\r\n", "<br />", "...", "</p>"],
)


@examples(80)
@given(st.lists(english, max_size=3))
def test_english_is_read_back_as_it_was_written(cases):
    assert sentences_of(ENGLISH, [text for text, _ in cases]) == [sentences for _, sentences in cases]


def particles(noun):
    closed = len(unicodedata.normalize("NFD", noun[-1])) == 3
    return ["도", "을" if closed else "를", "은" if closed else "는", "\u200b도"]


@examples(40)
@given(
    written(
        st.sampled_from(["커피", "직원", "가격", "화장실", "분위기"]),
        particles,
        [" ", "\u3000", ", ", " &amp; "],
        ["\n", "<br>"],
    )
)
def test_korean_nouns_lose_their_particles(case):
    [found] = sentences_of(KOREAN, [case[0]])
    assert list(chain(*found)) == list(chain(*case[1]))


@pytest.mark.parametrize("reader", [ENGLISH, KOREAN], ids=["en", "ko"])
@examples(50)
@given(texts=st.lists(any_text, min_size=1, max_size=3))
def test_any_text_is_read_alike_alone_in_company_and_decomposed(reader, texts):
    found = sentences_of(reader, texts)
    assert sentences_of(reader, [unicodedata.normalize("NFD", texts[-1])]) == found[-1:]
    for word in chain(*chain(*found)):
        assert word.split() == [word] == [word.lower()]


@pytest.mark.parametrize("name", ["english", "kiwi"])
@examples(100)
@given(text=any_text)
def test_a_taggers_offsets_are_in_order_and_miss_no_letter(name, text):
    [sentences] = get_tagger(name).tag([text])
    covered = set()
    assert all(first.start <= second.start for first, second in pairwise(sentences))
    for start, end, morphemes in sentences:
        for morpheme in morphemes:
            assert 0 <= start <= morpheme.start < morpheme.end <= end <= len(text)
            covered.update(range(morpheme.start, morpheme.end))
    assert {found.start() for found in re.finditer("[0-9A-Za-z가-힣]", text)} <= covered


short_words = partial(st.lists, st.sampled_from(["aa", "bb", "cc"]))


@examples(40)
@given(
    st.lists(short_words(min_size=1, max_size=6), max_size=3), st.lists(short_words(min_size=2, max_size=3), max_size=4)
)
def test_the_longest_phrase_wins_within_a_sentence(sentences, phrases):
    phrases = sorted(map(" ".join, phrases), key=len, reverse=True)
    pattern = "|".join([*phrases, r"\w+"])
    expected = [[found.replace(" ", "_") for found in re.findall(pattern, " ".join(words))] for words in sentences]
    assert sentences_of(Reader(dictionary=phrases), [". ".join(map(" ".join, sentences))]) == [expected]


# An element of a pattern is its forms, the starts of its tags, and whether it is optional.
elements = st.tuples(st.sampled_from(["a", "b", "a|c", "*"]), st.sampled_from(["", "N", "J", "NP|J"]), st.booleans())
parts = st.lists(elements, min_size=1, max_size=3).filter(
    lambda part: any(not optional and (forms != "*" or tags) for forms, tags, optional in part)
)
tagged = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["NN", "NP", "JX"])), max_size=8)


def spans_by_regex(part, words):
    """Every stretch of the words is tried."""
    regex = "".join(f"(({forms.replace('*', '.')})/({tags})\\w* ){'?' * optional}" for forms, tags, optional in part)
    written = [f"{form}/{tag} " for form, tag in words]
    stretches = product(range(len(words) + 1), repeat=2)
    return {(start, end) for start, end in stretches if re.fullmatch(regex, "".join(written[start:end]))}


@examples(150)
@given(st.lists(st.lists(parts, min_size=1, max_size=3), min_size=1, max_size=3), tagged)
def test_keywords_are_found_where_regular_expressions_find_them(patterns, words):
    def typed(part):
        return " ".join(f"{forms}{'/' * bool(tags)}{tags}{'?' * optional}" for forms, tags, optional in part)

    keywords = [Keyword(str(n), "gradable", " ... ".join(map(typed, pattern))) for n, pattern in enumerate(patterns)]
    matches = Lexicon(keywords).matches([Morpheme(*word, 0, 0) for word in words])
    for keyword, pattern in zip(keywords, patterns, strict=True):
        found = [match.spans for match in matches if match.keyword == keyword]
        choices = product(*(spans_by_regex(part, words) for part in pattern))
        possible = {spans for spans in choices if all(a[1] <= b[0] for a, b in pairwise(spans))}
        if len(pattern) == 1:
            assert set(found) == possible
        else:
            assert set(found) <= possible
            assert [spans[-1][1] for spans in found] == sorted(spans[-1][1] for spans in possible)[:1]


@examples(100)
@given(st.text("abc", min_size=1, max_size=3), st.lists(st.text("abcAİ", min_size=1, max_size=3), max_size=5))
def test_a_spelling_is_found_however_the_tagger_cuts_it(spelling, forms):
    owners = [number for number, form in enumerate(forms) for _ in form.lower()]
    expected = [((owners[x.start()], owners[x.end() - 1] + 1),) for x in re.finditer(spelling, "".join(forms).lower())]
    matches = Lexicon([Keyword("k", "gradable", f"~{spelling}")]).matches([Morpheme(x, "X", 0, 0) for x in forms])
    assert [match.spans for match in matches] == expected


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "saved.fit"


plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
numbers = arrays.arrays(
    st.sampled_from([bool, np.uint8, np.int64, np.float32]), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
)
values = st.recursive(
    plain | numbers | numbers.map(np.transpose),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers() | st.text(max_size=3), inner)
    ),
    max_leaves=6,
)


@examples(30)
@given(options=st.dictionaries(st.text(max_size=5), values, max_size=3), data=st.data())
def test_any_options_and_ids_come_back_from_a_file(small_fit, path, options, data):
    count = small_fit.encoding.sizes["item"]
    ids = data.draw(
        st.lists(
            st.sampled_from(["007", "7", "nan", "", "None"]) | st.text(max_size=3),
            min_size=count,
            max_size=count,
            unique=True,
        )
    )
    encoding = replace(small_fit.encoding, labels=small_fit.encoding.labels | {"item": pd.Index(ids)})
    replace(small_fit, options=options, encoding=encoding).save(path)
    loaded = pp.load(path)
    with np.printoptions(floatmode="unique"):
        assert repr(loaded.options) == repr(options)  # which tells a tuple from a list, 1 from True, and the dtypes
    assert loaded.properties()["item"].unique().tolist() == ids


@examples(100)
@given(data=st.data())
def test_a_damaged_file_is_refused_or_unharmed(small_fit, path, whole_file, data):
    """The end of a zip is its directory, which has no checksum."""
    size = len(whole_file)
    place = data.draw(st.integers(0, size - 1) | st.integers(size - 4000, size - 1) | st.integers(0, 60))
    patch, rest = data.draw(st.binary(max_size=4)), data.draw(st.sampled_from([1, 1, 1, 0]))
    path.write_bytes(whole_file[:place] + patch + whole_file[place + len(patch) :] * rest)
    try:
        loaded = pp.load(path)
    except pp.InputError:
        return
    loaded.save(path)
    assert path.read_bytes() == whole_file


@pytest.fixture(scope="module")
def whole_file(small_fit, path):
    small_fit.save(path)
    return path.read_bytes()
