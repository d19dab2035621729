"""KoNLPy's Komoran, whose tags are Sejong's already."""

import re

from par_ppl.tagging.java import Analysis, JavaTagger

TOKEN = re.compile(r"morph=([^,.]+)\.?, pos=(\w+), beginIndex=(\d+)")


class Komoran(JavaTagger):
    name = "komoran"

    def __init__(self, dictionary: tuple[str, ...] = ()) -> None:
        super().__init__(dictionary)
        self.komoran = self.konlpy.Komoran().jki

    def analyse_words(self, words: list[str]) -> list[Analysis]:
        # Without a full stop, Komoran takes a sentence's last ending for a connective.
        sentence = " ".join(words) + "."
        owners = [number for number, word in enumerate(words) for _ in range(len(word) + 1)]
        analyses: list[Analysis] = [[] for _ in words]
        tokens = self.komoran.analyze(sentence).getTokenList().toString()  # one call to Java, not four for each token
        for form, tag, start in TOKEN.findall(tokens):
            owner = owners[min(int(start), len(owners) - 1)]
            for number, part in enumerate(form.split(), owner):  # a name may have several words
                analyses[min(number, len(words) - 1)].append((part, tag))
        return analyses
