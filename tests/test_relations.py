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


@pytest.mark.parametrize(("tagger", "language", "texts"), [("english", "en", ENGLISH), ("kiwi", "ko", KOREAN)])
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
