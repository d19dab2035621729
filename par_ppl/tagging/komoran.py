"""KoNLPy's Komoran, whose tags are Sejong's already."""

from par_ppl.tagging.java import Analysis, JavaTagger
from par_ppl.tagging.korean import KEYBOARD_JAMO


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
        for token in self.komoran.analyze(sentence).getTokenList():
            form, tag = token.getMorph().translate(KEYBOARD_JAMO).rstrip("."), token.getPos()
            owner = owners[min(token.getBeginIndex(), len(owners) - 1)]
            for analysis, part in zip(analyses[owner:], form.split(), strict=False):  # a name may have several words
                analysis.append((part, tag))
        return analyses
