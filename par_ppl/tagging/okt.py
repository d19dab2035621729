"""KoNLPy's Okt. It has few tags and leaves a verb whole, so stems and endings are told apart here."""

import re
from functools import lru_cache

from par_ppl.tagging.java import Analysis, JavaTagger
from par_ppl.tagging.sejong import conjugated, particles

SEJONG = {
    "Noun": "NNG", "Adverb": "MAG", "Determiner": "MM", "Modifier": "XPN", "Exclamation": "IC", "Conjunction": "MAJ",
    "PreEomi": "EP", "Eomi": "EC", "Suffix": "XSN", "VerbPrefix": "MAG",
}  # fmt: skip
# Okt calls these nouns.
NOT_NOUNS = {
    form: tag
    for tag, forms in {
        "MAG": "더 덜 안 못 잘 좀 가장 제일 젤 훨씬 더욱 매우 아주 정말 진짜 조금 약간 별로 전혀 꼭 또 다시 그냥 바로 "
        "완전 항상 계속 역시 오히려 차라리 비교적 달리 워낙 거의 자주 일단 왜 딱 꽤 늘",
        "NNB": "것 거 수 듯 때문 뿐 만큼 데 줄 중 등 게 걸 건",
        "NP": "나 저 너 우리 저희 이것 그것 저것 이거 그거 여기 거기 누구 무엇 뭐 내 제",
        "MM": "이 그 다른 어느 어떤 모든 여러",
    }.items()
    for form in forms.split()
}
# Words that it has no entry for, or takes for others: their stems, and how they are written.
MISREAD = [
    ("비하", "VV", re.compile("비[하해할했].*")),
    ("하", "VV", re.compile("해[요서도]")),
    ("되", "VV", re.compile("돼[요서도]?")),
    ("낫", "VA", re.compile("낫[다고지네겠].*|나[은을았].*")),
]
STEMS = {"않": "VX", "싶": "VX", "스럽": "XSA", "아니": "VCN", "이": "VCP"}
TOKEN = re.compile(r"([가-힣]+)\((\w+)\*?(?:\(([가-힣]+)다\))?: (\d+)")
COPULA = re.compile("(?:이[다고며지었에네라]|인데|입니|예요|였|다$|라서).*")


class Okt(JavaTagger):
    name = "okt"

    def __init__(self, dictionary: tuple[str, ...] = ()) -> None:
        super().__init__(dictionary)
        # KoNLPy's own wrapper gives either a word or its stem, and no offsets.
        self.okt = self.java_class("org.openkoreantext.processor.OpenKoreanTextProcessorJava")

    def analyse_words(self, words: list[str]) -> list[Analysis]:
        owners = [number for number, word in enumerate(words) for _ in range(len(word) + 1)]
        analyses: list[Analysis] = [[] for _ in words]
        for form, tag, stem, offset in TOKEN.findall(self.okt.tokenize(" ".join(words)).mkString(" ")):
            analysis = analyses[owners[int(offset)]]
            if stem == "하" and analysis and analysis[-1][1] == "NNG":
                analysis += conjugated(form, stem, "XSV")
            else:
                analysis += _sejong(form, tag, stem)
        return [_corrected(word) or analysis for word, analysis in zip(words, analyses, strict=True)]


def _corrected(word: str) -> Analysis:
    if word in NOT_NOUNS:
        return [(word, NOT_NOUNS[word])]
    return next((conjugated(word, stem, tag) for stem, tag, written in MISREAD if written.fullmatch(word)), [])


@lru_cache(maxsize=2**14)
def _sejong(form: str, tag: str, stem: str) -> Analysis:
    if tag in ("Verb", "Adjective"):
        stem, kind = stem or form, tag[0]
        if len(stem) > 2 and stem.endswith("하") and form.startswith(stem[:-1]):
            return [(stem[:-1], "NNG"), *conjugated(form[len(stem) - 1 :], "하", f"XS{kind}")]
        return conjugated(form, stem, STEMS.get(stem, f"V{kind}"))
    if tag == "Josa":
        return conjugated(form, "이", "VCP") if COPULA.fullmatch(form) else particles(form)
    return [(form, NOT_NOUNS[form] if tag == "Noun" and form in NOT_NOUNS else SEJONG.get(tag, "NA"))]
