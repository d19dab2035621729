"""The English tagger: sentences, words, offsets and tags."""

import itertools
import time

import pytest

from par_ppl.tagging.english import English


def words(text):
    [[sentence]] = English().tag([text], split=False)
    return sentence.morphemes


@pytest.mark.parametrize(
    "marked",
    [
        "It is good. |it costs $3.50! |Why?",
        "Dr. Lee compared it vs. the X-2.5 model, e.g. in size. |Fine.",
        "Bring cables, plugs, etc. if you can. |We had soup, tea, etc. |The rest was bad.",
        "Well... maybe not... |Then it broke.|We left",
        "Pros\n|- light\n|- cheap\n\n|the line was\nwrapped here.",
        'She said "never again." |We stayed (really!) two nights.',
        "1. It is by J. K. Smith. |See www.example.com/a.b for more.",
    ],
)
def test_sentences_end_where_a_reader_ends_them(marked):
    text = marked.replace("|", "")
    [sentences] = English().tag([text])
    assert [text[start:end] for start, end, _ in sentences] == [part.strip() for part in marked.split("|")]


def test_raw_and_tokenised_text_give_the_same_words():
    raw = words("Acme’s “new” one (v2.1) doesn't fit; I can't, and cannot.")
    tokenised = words("Acme 's `` new '' one -LRB- v2.1 -RRB- does n't fit ; I ca n't , and can not .")
    assert [word[:2] for word in raw] == [word[:2] for word in tokenised]
    assert [word.form for word in raw[:3]] == ["acme", "'s", '"']


def test_offsets_point_into_the_original():
    text = "  İt DOESN’T  work 🙂"
    assert [text[word.start : word.end] for word in words(text)] == ["İt", "DOES", "N’T", "work", "🙂"]


@pytest.mark.parametrize(
    "tagged",
    [
        "it/PRP works/VBZ better/RBR than/IN the/DT cheaper/JJR one/CD",
        "the/DT most/RBS reliable/JJ phone/NN has/VBZ more/JJR features/NNS",
        "i/PRP like/VBP the/DT look/NN but/CC it/PRP 's/VBZ like/IN the/DT hotel/NN 's/POS",
        "the/DT hoppiest/JJS beer/NN is/VBZ maltier/JJR and/CC less/RBR sweet/JJ",
        "you/PRP can/MD not/RB use/VB it/PRP as/RB easily/RB as/IN the/DT x200/NNP",
    ],
)
def test_tags_follow_the_context(tagged):
    pairs = [tuple(word.split("/")) for word in tagged.split()]
    assert [word[:2] for word in words(" ".join(form for form, _ in pairs))] == pairs


def test_a_blank_text_is_a_sentence_only_when_unsplit():
    assert list(English().tag(["", " \n"])) == [[], []]
    assert words(" ") == []


def test_texts_are_tagged_lazily():
    assert len(next(English().tag(itertools.repeat("One. Two.")))) == 2


@pytest.mark.parametrize("piece", ["a", "a.", "a-", "'", "\ud800", "1,", "www.", "not ", "n't", ". "])
def test_long_odd_text_loses_nothing_and_takes_no_time(piece):
    text = piece * (30_000 // len(piece))
    began = time.process_time()
    [sentences] = English().tag([text])
    assert time.process_time() - began < 2
    kept = "".join(text[word.start : word.end] for sentence in sentences for word in sentence.morphemes)
    assert kept == text.replace(" ", "")
