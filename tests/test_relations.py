"""Relations from comparative sentences. Each is written subject|object|aspect|predicate|preference."""

import random
import time

import pytest

from par_ppl.comparatives.relations import extract
from par_ppl.tagging import Morpheme, Sentence, get_tagger

ENGLISH = {
    "The Alto is much quieter than the Brio.": ["Alto|Brio||quieter|better"],
    "The Alto's battery is less reliable than the Brio's.": ["Alto|Brio|battery|less reliable|worse"],
    "It has more features than my old phone.": ["It|old phone|features|more|better"],
    "It makes more noise than my old fan.": ["It|old fan|noise|more|worse"],
    "The price is lower than the Brio.": ["|Brio|price|lower|better"],
    "This mug was smaller than I expected.": ["This mug|I expected||smaller|"],
    "The sequel isn’t as funny as the original film.": ["sequel|original film||isn’t as funny|worse"],
    "It is not as expensive as the Brio.": ["It|Brio||not as expensive|better"],
    "It is louder than the Brio.": ["It|Brio||louder|"],
    "It is just as fast as the Brio.": ["It|Brio||as fast|equal"],
    "It is no better than the Brio.": ["It|Brio||no better|equal"],
    "Nothing beats the Alto.": ["Alto|||Nothing beats|better"],
    "This is the worst hotel in town.": ["This|hotel||worst|worse"],
    "I prefer the Alto to the Brio.": ["Alto|Brio||prefer|better"],
    "There is little difference between the Alto and the Brio.": ["Alto|Brio||little difference|equal"],
    "The Alto and the Brio are identical.": ["Alto|Brio||identical|equal"],
    "The Alto is slow compared to the Brio.": ["Alto|Brio||slow|worse"],
    "The Alto is noisy but the Brio is quiet.": ["Alto|Brio||is noisy|worse"],
    "It is faster than the Brio but heavier than the Coda.": ["It|Brio||faster|better", "It|Coda||heavier|worse"],
    "It is faster than the cheaper model.": ["It|cheaper model||faster|better"],
    "I'd take the Alto over the Brio.": ["Alto|Brio||take|better"],
    "The Alto is faster when compared to the Brio.": ["Alto|Brio||faster|better"],
    "Like most fans, it hums.": ["it|fans||Like|equal"],
    "It is twice the price.": ["It||price|twice|worse"],
    "It lacks a timer.": ["It||timer|lacks|worse"],
}
KOREAN = {
    "X껌의 원재료는 초산비닐수지인데, Y껌은 천연치클이다.": ["X껌|Y껌|원재료|초산비닐수지인데|different"],
    "신형이 구형보다 배터리가 더 오래가요": ["신형|구형|배터리|더 오래가요|better"],
    "화질은 신형이 구형보다 낫다": ["신형|구형|화질|낫다|better"],
    "속편은 전작만 못하다": ["속편|전작||못하다|worse"],
    "원작만큼 재밌지는 않다": ["|원작||재밌지는 않다|worse"],
    "본점에 비해 가격이 덜 비싸요": ["|본점|가격|덜 비싸요|better"],
    "사진과 달리 방이 좁았어요": ["|사진|방|좁았어요|worse"],
    "신형과 구형 중에서 신형이 제일 가벼워요": ["신형|신형과 구형||제일 가벼워요|better"],
    "향이 예전 제품이랑 비슷해요": ["|예전 제품|향|비슷해요|equal"],
    "전작과 다를 바 없다": ["|전작||다를 바 없다|equal"],
    "생각보다 커요": ["|생각||커요|"],
    "이 집만큼 맛있는 곳은 없어요": ["이 집|||맛있는 곳은 없어요|better"],
    "신형은 구형보다 가격이 높지만 품질도 높다": ["신형|구형|가격|높지만|worse", "신형|구형|품질|높다|better"],
    "세척력은 신형이 한 수 위예요": ["신형||세척력|한 수 위예요|better"],
    "화질이 기대에 못 미쳐요": ["|기대|화질|못 미쳐요|worse"],
    "구형은 뜨거운데 신형은 차갑네요": ["구형|신형||뜨거운|different"],
}

ENGLISH_PREFERENCES = {
    "It is smaller and lighter than the Brio.": ["better", "better"],
    "The bag was larger and dirtier.": ["worse", "worse"],
    "The soup could have been better.": ["worse"],
    "I wish it were faster.": ["worse"],
    "No other bakery comes close.": ["better"],
    "I have not found a better editor.": ["better"],
    "Don't be fooled by the faster chip.": ["better"],
    "It is without doubt the most reliable.": ["better"],
    "It is not the same quality.": ["worse"],
    "There is no better drill.": ["better"],
    "The annex isn't half as charming.": ["worse"],
    "They couldn't be more different.": ["different"],
    "It has fewer recalls than the Brio.": ["better"],
    "We had a younger waiter than before.": [""],
    "It sells for less.": ["better"],
    "Exports take twice as long as before.": ["worse"],
    "It is more similar to the Brio.": ["equal"],
    "It tastes nothing like bacon.": ["different"],
    "It is nowhere near as clever as the book.": ["worse"],
    "Unlike its rivals, it has a timer.": ["better"],
    "Unlike the Brio, it doesn't leak.": ["better"],
    "Unlike the Brio, it comes in red.": ["different"],
    "You can buy it over the phone.": [],
}
KOREAN_PREFERENCES = {
    "안장이 좀 더 넓었으면 좋겠어요": ["worse"],
    "짧았으면 더 좋았을 텐데": ["worse"],
    "전작만큼은 아니네요": ["worse"],
    "전작보다 많이 떨어져요": ["worse"],
    "과자라기보다는 빵에 가까워요": ["different"],
    "구형과는 비교가 안 돼요": ["different"],
    "구형이랑 차이 못 느껴요": ["equal"],
    "호텔에 견줘도 손색이 없어요": ["equal"],
    "근처에 이만한 곳이 없어요": ["better"],
    "최고의 영화 놓치지 마세요": ["better"],
    "한결 편해요": ["better"],
    "가족과 같이 봤어요": [],
}


def relations(text, tagger, kind=""):
    tagger = get_tagger(tagger)
    [sentences] = tagger.tag([text])
    return ["|".join(relation) for relation in extract(text, sentences[-1], tagger.language, kind)]


@pytest.mark.parametrize("text", ENGLISH)
def test_english(text):
    assert relations(f"I have had mine for a week. {text}", "english") == ENGLISH[text]


@pytest.mark.parametrize("text", KOREAN)
def test_korean(text):
    assert relations(text, "kiwi") == KOREAN[text]


def preferences(text, tagger, kind=""):
    return [relation.rpartition("|")[2] for relation in relations(text, tagger, kind)]


@pytest.mark.parametrize("text", ENGLISH_PREFERENCES)
def test_english_preferences(text):
    assert preferences(text, "english") == ENGLISH_PREFERENCES[text]


@pytest.mark.parametrize("text", KOREAN_PREFERENCES)
def test_korean_preferences(text):
    assert preferences(text, "kiwi") == KOREAN_PREFERENCES[text]


def test_with_no_rule_a_kind_gives_only_the_preference_that_it_implies():
    assert relations("It could pass for the Brio.", "english", "similarity") == ["||||equal"]
    assert relations("It could pass for the Brio.", "english", "gradable") == []


def test_a_ranking_is_not_read_as_a_likeness_or_a_contrast():
    assert preferences("같은 가격인데 신형이 더 좋아요", "kiwi", "gradable") == ["better"]
    assert preferences("가방은 샀는데 값은 세 배예요", "kiwi", "gradable") == []


def test_the_kind_settles_only_what_the_words_leave_open():
    assert relations("The Alto versus the Brio.", "english")[0].endswith("|")
    assert relations("The Alto versus the Brio.", "english", "difference")[0].endswith("|different")
    assert relations("The Alto is faster.", "english", "difference")[0].endswith("|better")


def shuffled(tagger, texts, length):
    """A nonsense sentence of the examples' morphemes, which keeps their tags."""
    pool = [morpheme for [sentence] in get_tagger(tagger).tag(texts, split=False) for morpheme in sentence.morphemes]
    text, morphemes = "", []
    for form, tag, _, _ in random.Random(0).choices(pool, k=length):
        morphemes.append(Morpheme(form, tag, len(text), len(text) + len(form)))
        text += f"{form} "
    return text, Sentence(0, len(text), morphemes)


@pytest.mark.parametrize(
    ("tagger", "language", "texts"),
    [("english", "en", ENGLISH | ENGLISH_PREFERENCES), ("kiwi", "ko", KOREAN | KOREAN_PREFERENCES)],
)
def test_any_run_of_words_gives_pieces_of_its_text_in_linear_time(tagger, language, texts):
    text, whole = shuffled(tagger, list(texts), 20_000)
    began = time.process_time()
    assert extract(text, whole, language)
    assert time.process_time() - began < 2
    for start in range(2000):
        morphemes = whole.morphemes[start : start + start % 9]
        piece = text[morphemes[0].start : morphemes[-1].end] if morphemes else ""
        for relation in extract(text, Sentence(0, len(text), morphemes), language):
            assert relation.predicate
            assert all(part in piece for part in relation[:4])
