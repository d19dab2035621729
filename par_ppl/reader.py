"""How a corpus's texts became words. A fit keeps this, to read new texts alike."""

from dataclasses import dataclass

import pandas as pd

from par_ppl.text import Tokens, tokenize_english


@dataclass(frozen=True)
class Reader:
    language: str = "en"

    def read(self, texts: pd.Series) -> Tokens:
        return tokenize_english(texts)
