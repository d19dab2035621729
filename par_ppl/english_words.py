"""The tokeniser for English."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from par_ppl.cores import cores, in_parallel
from par_ppl.markup import all_without_markup
from par_ppl.text import PAUSE, Tokens

BLOCK = 4096  # texts split at a time, to bound memory
CONTRASTS = ["but", "however", "although", "though", "except", "whereas", "while"]

# Applied in order, to lower-case text with no white space. The result is words, pauses and full stops.
ENGLISH_RULES = [
    (r"[\x{ad}\x{200b}-\x{200d}\x{2060}\x{feff}]", ""),  # invisible, inside words
    (r"[’‘`]", "'"),
    (r"(https?://|www\.).*|</?[a-z]+>", " "),
    (r"[.!?]+", " . "),
    (r"'(s|d|m|ll|re|ve)\b", " "),
    (r"[,;:()–—]|--|^-$", f" {PAUSE} "),
    (r"[^\pL\pM\pN'.,]+", " "),
    (r"(^| )'+|'+( |$)", " "),
]


def tokenize_english(texts: pd.Series, phrases: Sequence[str] = ()) -> Tokens:
    """Lower-case words of two or more characters, one of them a letter; and pauses.

    Each of `phrases` is one word: front_desk.
    A sentence ends at a line break or any of `.!?`, and before one of `CONTRASTS`, where its subject tends to change.
    """
    tokens = _words_and_stops(texts)
    if phrases:
        tokens = _with_phrases(tokens, _words_and_stops(pd.Series(phrases, dtype="str")))
    is_word = pc.match_substring_regex(pa.array(tokens.vocabulary, pa.string()), rf"\pL.|.\pL|{PAUSE}")
    return tokens.known_to(tokens.vocabulary[np.asarray(is_word, bool)].sort_values())


def _with_phrases(tokens: Tokens, phrases: Tokens) -> Tokens:
    """The longest phrase at each place, within a sentence."""
    tokens, phrases = (each.keep(~each.vocabulary.isin(["", "."])[each.words]) for each in (tokens, phrases))
    codes = tokens.vocabulary.get_indexer(phrases.vocabulary)[phrases.words].tolist()
    sought = {tuple(codes[a:b]) for a, b in pairwise(phrases.text_offsets) if b - a > 1 and -1 not in codes[a:b]}
    new = {phrase: len(tokens.vocabulary) + number for number, phrase in enumerate(sought)}
    words, kept, longest = tokens.words.copy(), np.ones(len(tokens.words), bool), max(map(len, new), default=0)
    starts = np.flatnonzero(np.isin(words[:-1], [p[0] for p in new]) & np.isin(words[1:], [p[1] for p in new]))
    ends = tokens.sentence_offsets[np.searchsorted(tokens.sentence_offsets, starts, "right")]
    for start, end in zip(starts, np.minimum(ends, starts + longest), strict=True):
        phrase = tuple(words[start:end].tolist()) if kept[start] else ()
        while phrase and phrase not in new:
            phrase = phrase[:-1]
        if phrase:
            words[start], kept[start + 1 : start + len(phrase)] = new[phrase], False
    names = pd.Index(["_".join(tokens.vocabulary[list(phrase)]) for phrase in new], dtype="str")
    return replace(tokens, vocabulary=tokens.vocabulary.append(names), words=words).keep(kept)


def _words_and_stops(texts: pd.Series) -> Tokens:
    """Splitting at white space is many times faster than a regular expression, so the rules run once
    for each distinct piece, not over the texts.
    """
    blocks = in_parallel(lambda start: _pieces(texts.iloc[start : start + BLOCK]), range(0, len(texts) or 1, BLOCK))
    unified = pa.chunked_array([pieces for pieces, _ in blocks]).unify_dictionaries().chunks
    distinct, offsets = unified[0].dictionary, [ends for _, ends in blocks]
    del blocks
    size = -(-len(distinct) // cores()) or 1
    parts = pa.concat_arrays(in_parallel(lambda n: _parts(distinct[n * size :][:size]), range(cores())))
    encoded = parts.flatten().dictionary_encode()
    by_piece, vocabulary = (
        pa.ListArray.from_arrays(parts.offsets, encoded.indices),
        pd.Index(encoded.dictionary, dtype="str"),
    )
    opens = vocabulary.isin([".", *CONTRASTS])

    def of_block(number: int) -> Tokens:
        tokens, unified[number] = by_piece.take(unified[number].indices), None
        words, text_offsets = tokens.flatten().to_numpy(), tokens.offsets.to_numpy()[offsets[number]]
        cuts = np.append(opens[words], True)
        cuts[text_offsets] = True
        return Tokens(vocabulary, words, text_offsets, np.flatnonzero(cuts).astype(np.int32))

    tokens = Tokens.joined(in_parallel(of_block, range(len(offsets))))
    pa.default_memory_pool().release_unused()  # or it would keep twice the size of the words
    return tokens


def _parts(pieces: pa.Array) -> pa.Array:
    pieces = pc.utf8_lower(pc.utf8_normalize(pc.replace_substring(pieces, "´", "'"), "NFKC"))
    plain = pc.ascii_is_alpha(pieces)
    cleaned = pieces.filter(pc.invert(plain))
    for pattern, replacement in ENGLISH_RULES:
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    return pc.ascii_split_whitespace(pc.replace_with_mask(pieces, pc.invert(plain), cleaned))


def _pieces(texts: pd.Series) -> tuple[pa.DictionaryArray, np.ndarray]:
    """What lies between white space, and each text's offset in that."""
    block = pa.chunked_array(pa.array(all_without_markup(texts), pa.string())).combine_chunks()
    pieces = pc.utf8_split_whitespace(pc.replace_substring(block, "\n", " . "))
    return pieces.flatten().dictionary_encode(), pieces.offsets.to_numpy()
