import itertools
import unicodedata
from dataclasses import replace

import pandas as pd
import pytest

import par_ppl as pp
from par_ppl import command_steps, display, grammar
from par_ppl.local import completed, encode_new
from par_ppl.reader import Reader
from par_ppl.terminal import width
from par_ppl.word_lists import read_word_list


def frame(*texts):
    return pd.DataFrame({"user": range(len(texts)), "item": "x", "rating": 3, "text": texts})


def words(corpus, offsets="text_offsets"):
    spans = itertools.pairwise(getattr(corpus.tokens, offsets))
    return [" ".join(corpus.vocabulary[corpus.tokens.words[a:b]]) for a, b in spans]


def read(*texts, **options):
    return words(pp.Corpus.from_frame(frame(*texts), **options))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("친절해요|친절히 대해 주셨다|정말 친절한 것 같아요", "친절"),
        ("불친절해요|너무 불친절했다", "불친절"),
        ("친절하지 않아요|안 친절해요|친절한 편은 아니에요", "안_친절"),
        ("맛있어요|맛이 있다", "맛있다"),
        ("맛없어요|맛이 하나도 없다|맛 없네요", "맛없다"),
        ("안 좋아요|안좋아요|좋지는 않았다", "안_좋다"),
        ("못 먹겠어요|먹지 못했다|먹을 수가 없어요", "못_먹다"),
        ("추천 안 해요|추천하지 않습니다", "안_추천"),
        ("비추천|비추합니다|완전 비추", "비추천"),
        ("재밌어요|재미가 있었다", "재미있다"),
        ("안 좋지는 않아요", "좋다"),
        ("좋은 카페는 아니다", "안_좋다 카페"),
        ("끈적이거나 무겁지 않아요", "안_끈적이다 안_무겁다"),
        ("비싸지 않고 맛있다", "안_비싸다 맛있다"),
        ("커피밖에 없어요|커피뿐만 아니라", "커피"),
        ("사장님과 손님들", "사장 손님"),
        ("이 앰플 좋아요", "앰플 좋다"),
        ("iPhone 배터리가<br>&quot;튼튼해요 ㅋㅋ #화면", "iphone 배터리 튼튼 화면"),
    ],
)
def test_one_word_for_one_meaning(texts, expected):
    assert set(read(*texts.split("|"), language="ko")) == {expected}


def test_sentences_and_the_language_of_decomposed_text():
    corpus = pp.Corpus.from_frame(frame(unicodedata.normalize("NFD", "방이 넓어요 그래요 침대가 편해요"), "", "싸다"))
    assert corpus.language == "ko"
    assert words(corpus, "sentence_offsets") == ["방 넓다", "침대 편하다", "싸다"]


@pytest.fixture(scope="module")
def creams():
    endings = ["좋아요", "싸요", "순해요", "촉촉해요", "가벼워요", "비싸요"]
    texts = [f"{start} {end}" for start in ("수분크림이", "이 크림은", "이크림은") for end in endings]
    return pp.Corpus.from_frame(frame(*texts, "수분 크림을 샀다", "로션크림을 샀다"))


def test_compounds_are_those_that_are_often_written_solid(creams):
    assert creams.reader.compounds == ["수분크림"]
    assert words(creams)[::6] == ["수분크림 좋다", "크림 좋다", "크림 좋다", "수분크림 사다"]
    assert words(creams)[-1] == "로션 크림 사다"


def test_a_loaded_fit_reads_new_text_as_the_fitted_text_was(creams, fitted, tmp_path):
    vocabulary = fitted.encoding.labels["word"][:-2].append(pd.Index(["수분크림", "안_좋다"]))
    encoding = replace(fitted.encoding, reader=creams.reader, labels=fitted.encoding.labels | {"word": vocabulary})
    replace(fitted, encoding=encoding).save(tmp_path / "a.fit")
    loaded = pp.load(tmp_path / "a.fit")
    assert loaded.encoding.reader == Reader("ko", "kiwi", [], ["수분크림"])
    _, rows = encode_new(loaded, completed(pd.DataFrame({"text": ["수분 크림은 좋지 않다", ""]})))
    assert rows.counts[:, -2:].toarray().tolist() == [[1, 1], [0, 0]]


def test_stop_words_add_to_the_list_and_may_be_inflected():
    text = "정말 사장님이 친절하고 커피 맛도 좋고 빵이 맛있다"
    corpus = pp.Corpus.from_frame(frame(text), stop_words=["맛있어요", " 사장님", "친절하다", "커피맛"])
    assert words(corpus) == ["커피 맛 좋다 빵"]
    assert corpus.notes == {"of your stop words were not found in the texts": 1}
    assert read("The Hotel's pool", stop_words=["HOTEL's"]) == ["pool"]
    assert read("The Hotel's pool", stop_words=["hotel"], built_in_stop_words=False) == ["the pool"]


def test_a_dictionary_of_english_phrases():
    texts = "The front desk clerk; the Front Desk. Vitamin C", "In front. Desk and IT", "front"
    dictionary = ["front desk", "front desk clerk", "desk clerk", "vitamin c", "IT", "never seen"]
    assert read(*texts, dictionary=dictionary) == ["front_desk_clerk front_desk vitamin_c", "front desk it", "front"]


def test_the_command_takes_files_as_people_save_them(tmp_path, monkeypatch):
    monkeypatch.setattr(command_steps, "cache_compilation", lambda: None)
    monkeypatch.chdir(tmp_path)
    frame("바람과 함께 사라지다를 봤는데 겉바속촉이 좋은 영화").to_csv("a.csv", index=False)
    for name, text in ("stop", "영화\r\n\r\n"), ("words", "# 제목\r\n바람과 함께 사라지다 \r\n\r\n겉바속촉\tNNG"):
        (tmp_path / name).write_bytes(unicodedata.normalize("NFD", text).encode("utf-8-sig"))
    options = grammar.build_parser().parse_args(["fit", "a.csv", "--stop-words", "stop", "--dictionary", "words"])
    assert words(command_steps.to_fit(options).corpus) == ["바람과_함께_사라지다 겉바속촉 좋다"]


@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-16-le"])
def test_a_list_in_another_encoding_is_refused(tmp_path, encoding):
    (tmp_path / "a").write_bytes("영화\n".encode(encoding))
    with pytest.raises(pp.InputError, match="save it as UTF-8"):
        read_word_list(str(tmp_path / "a"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "fr"}, "Choose from: ko, en"),
        ({"tagger": "mecab"}, "Choose from: kiwi"),
        ({"language": "en", "tagger": "okt"}, "reads the language 'ko'"),
        ({"dictionary": "words.txt"}, "dictionary takes a list"),
        ({"stop_words": [1]}, "stop_words takes a list"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(pp.InputError, match=message):
        read("좋다", **options)


def test_tables_line_up(capsys):
    names = ["맛", "service", unicodedata.normalize("NFD", "분위기")]
    display.print_table(pd.DataFrame({"항목": names, "score": [1.0, 2.0, None], "n": 1}))
    assert len(set(map(width, capsys.readouterr().out.splitlines()))) == 1
    display.print_topics(pd.DataFrame({"topic": names, "word": "x"}))
    assert capsys.readouterr().out.splitlines() == ["맛       x", "service  x", f"{names[2]}   x"]


def test_korean_that_was_saved_as_entities():
    assert read("<p>커피가 맛있어요</p>".encode("ascii", "xmlcharrefreplace").decode()) == ["커피 맛있다"]
