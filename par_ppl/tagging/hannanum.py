"""KoNLPy's Hannanum, with its 22 tags made Sejong's."""

import re
import threading
from itertools import pairwise

from par_ppl.tagging.java import Analysis, JavaTagger
from par_ppl.tagging.sejong import conjugated, ending, particles

SEJONG = {
    "NC": "NNG", "NQ": "NNP", "NB": "NNB", "NP": "NP", "NN": "NR", "PV": "VV", "PA": "VA", "PX": "VX", "MM": "MM",
    "MA": "MAG", "II": "IC", "JP": "VCP", "EP": "EP", "EC": "EC", "EF": "EF", "XP": "XPN", "XS": "XSN",
}  # fmt: skip
BY_FORM = {
    **{(form, "XS"): "XSV" for form in ("하", "되", "시키", "당하", "거리")},
    **{(form, "XS"): "XSA" for form in ("스럽", "롭", "답", "같", "없", "있")},
    **{(form, "MA"): "MAJ" for form in ("그리고", "그러나", "하지만", "그런데", "그래서", "그렇지만", "근데")},
    ("아니", "PA"): "VCN",
}
UNSPLIT = re.compile("(..+?)(하[시고다지네]|해[요서도]|합니다?|했[가-힣]*)")  # an unknown word is taken for a noun
MORPHEME = re.compile(r"([^\s+/]+)/([A-Z]+)")


class Hannanum(JavaTagger):
    name = "hannanum"
    lock = threading.Lock()  # two threads in Hannanum kill the process

    def __init__(self, dictionary: tuple[str, ...] = ()) -> None:
        super().__init__(dictionary)
        self.hannanum = self.konlpy.Hannanum().jhi

    def analyse_words(self, words: list[str]) -> list[Analysis]:
        with self.lock:
            lines = self.hannanum.simplePos22(" ".join(words) + " .").split("\n")
        # A line with each word, and an indented one with its morphemes. A word of many repeats comes in parts.
        analyses: list[Analysis] = [[] for _ in words]
        owners = [number for number, word in enumerate(words) for _ in word]
        at = 0
        for written, analysis in pairwise(lines):
            if analysis.startswith("\t") and at < len(owners):
                analyses[owners[at]] += [part for found in MORPHEME.findall(analysis) for part in _sejong(*found)]
                at += len(written)
        return analyses


def _sejong(form: str, tag: str) -> Analysis:
    if tag == "NC" and (verb := UNSPLIT.fullmatch(form)):
        return [(verb[1], "NNG"), *conjugated(verb[2], "하", "XSV")]
    if tag in ("JC", "JX"):
        return particles(form)
    if tag == "ET":
        return [ending(form)]
    if tag == "EP" and form in ("아", "어", "ㅆ"):
        return [("었", "EP")]
    return [(form, BY_FORM.get((form, tag)) or SEJONG.get(tag, "NA"))]
