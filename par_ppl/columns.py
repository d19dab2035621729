"""Which column of a table is the user, the item, the rating and the text, and what their cells mean."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from par_ppl import ratings
from par_ppl.errors import InputError, quoted
from par_ppl.limits import LONGEST_TEXT
from par_ppl.markup import without_markup

type Named = Mapping[str, str | None]
"""Each role that is wanted, with its column's name if the user gave that."""

# Usual names, as `_plain` spells them. An earlier group wins, so that an id beats a display name.
# Two columns from the same group are ambiguous.
USUAL_NAMES = {
    "user": [
        "userid reviewerid customerid authorid memberid guestid uid",
        "user",
        "작성자id 작성자아이디 회원id 회원아이디 회원번호 사용자id 고객id 고객번호 구매자id 유저id",
        "아이디",
        "reviewer customer author member guest 작성자 등록자 리뷰어 사용자 구매자 고객 회원 유저",
        "username reviewername customername authorname profilename reviewprofilename 작성자명 구매자명 고객명",
        "nickname reviewernickname membernickname 닉네임",
    ],
    "item": [
        "itemid productid businessid hotelid restaurantid movieid bookid appid listingid placeid asin",
        "item",
        "상품번호 상품id 노출상품id 제품번호 제품id 매장id 가게id 영화id goodsno goodsnumber",
        "sku productcode parentasin packagename storeid shopid beerid wineid 상품코드 제품코드",
        "product business hotel restaurant movie book app listing place "
        "상품 제품 매장 가게 업체 호텔 숙소 식당 영화 앱",
        "itemname productname businessname hotelname restaurantname producttitle appname placename storename shopname "
        "goodsname beername winename 상품명 노출상품명 제품명 상품이름 제품이름 매장명 가게명 가게이름 업체명 상호명 "
        "호텔명 숙소명 식당명 카페명 영화명 영화제목 앱이름",
    ],
    "rating": [
        "rating",
        "overall overallrating stars star starrating reviewrating reviewscore ratings "
        "평점 별점 구매자평점 리뷰평점 리뷰별점",
        "userrating customerrating reviewerscore reviewsrating reviewoverall ratingvalue reviewstars 총점",
        "score 점수 만족도",
    ],
    "text": [
        "text",
        "reviewtext reviewbody reviewcontent reviewstext 리뷰상세내용 리뷰내용 리뷰본문 리뷰텍스트 후기내용 상품평내용",
        "review reviews body content comment comments feedback 리뷰 후기 상품평 구매평 구매후기 상품후기 한줄평 감상평",
        "customerreview userreview reviewcomment 내용 본문 댓글 텍스트",
        "sentence sentences document 문장",
    ],
}
USUAL_DATES = (
    "date reviewdate unixreviewtime timestamp time reviewtime reviewsubmitdateandtime reviewsdate datetime createdat "
    "created createddate dateposted publisheddate publishedat at 날짜 작성일 작성일자 작성일시 작성날짜 리뷰등록일 "
    "리뷰작성일 리뷰날짜 등록일 등록일자 등록일시 일자"
)
ROLES = tuple(USUAL_NAMES)
NOT_AVAILABLE = ["", "-", "–", "—", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "\\n", "없음"]
WITHIN_LIMIT = f"within the limit of {LONGEST_TEXT:,} characters"
SCALE_IN_NAME = re.compile(r"[(\[][^)\]]*(\d\s*[-–~점]|(/|of|to)\s*\d)[^)\]]*[)\]]")  # "Rating (1-5)"
_ROLE_OF = {name: role for role, groups in USUAL_NAMES.items() for group in groups for name in group.split()}
_ROLE_OF |= dict.fromkeys(USUAL_DATES.split(), "date")


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name))).casefold()


def _bare(name: object) -> str:
    return _plain(SCALE_IN_NAME.sub("", unicodedata.normalize("NFKC", str(name))))


def roles_among(header: Iterable[str], named: Named) -> set[str]:
    """Those for which one of these cells is a usual name, or the name given. A date counts as a role."""
    known = _ROLE_OF | {_bare(name or role): role for role, name in named.items()}
    return {known[name] for cell in header if len(cell) < 200 and (name := _bare(cell)) and name in known}


def standardise(
    frame: pd.DataFrame, named: Named | None = None, required: Iterable[str] = (), roles: Iterable[str] = ROLES
) -> pd.DataFrame:
    """Rename the columns that have a role to `user`, `item`, `rating` and `text`, and set their types.

    Any other role, such as `label`, has no usual name but its own.
    """
    return with_roles(frame, find_roles(frame, named or {}, required, roles))


def find_roles(frame: pd.DataFrame, named: Named, required: Iterable[str], roles: Iterable[str]) -> dict[str, str]:
    """The column of each role that has one."""
    found = {role: named_column(frame, role, name) for role, name in named.items() if name is not None}
    if len(set(found.values())) < len(found):
        raise InputError("One column is named for two roles. Give each role its own column.")
    free = [column for column in frame.columns if column not in found.values()]
    for role in roles:
        if role not in found and (column := _usual_column(free, role)) is not None:
            found[role] = column
    for role in required:
        if role not in found:
            raise InputError(f"No {role} column among {quoted(frame.columns)}. {how_to_name(role)}")
    return found


def with_roles(frame: pd.DataFrame, found: Mapping[str, str]) -> pd.DataFrame:
    # A column that lost its role must not win it back when the result is standardised again.
    rivals = {
        column: f"other_{column}"
        for role in found
        for column in frame.columns
        if column not in found.values() and _bare(column) in _names_down_to(role)
    }
    convert = {"rating": as_ratings, "text": _as_text, "user": _as_ids, "item": _as_ids}
    converted = {role: convert.get(role, as_labels)(frame[column]) for role, column in found.items()}
    return frame.rename(columns={column: role for role, column in found.items()} | rivals).assign(**converted)


def _names_down_to(role: str) -> list[str]:
    groups = USUAL_NAMES.get(role, [role])
    return " ".join(groups[: groups.index(role) + 1]).split()


def named_column(frame: pd.DataFrame, role: str, name: str) -> str:
    matches = [c for c in frame.columns if c == name] or [c for c in frame.columns if _plain(c) == _plain(name)]
    if len(matches) != 1:
        problem = "Several columns are" if matches else "No column is"
        raise InputError(f"{problem} called {name!r}, for the {role}. There are {quoted(frame.columns)}.")
    return matches[0]


def has_column(frame: pd.DataFrame, name: str) -> bool:
    return _plain(name) in map(_plain, frame.columns)


def first_of(frame: pd.DataFrame, usual: str) -> str | None:
    """The column that has the earliest of some usual names."""
    return next((column for name in usual.split() for column in frame.columns if _plain(column) == name), None)


def _usual_column(columns: list[str], role: str) -> str | None:
    for group in USUAL_NAMES.get(role, [role]):
        matches = [column for column in columns if _bare(column) in group.split()]
        if len(matches) > 1:
            advice = how_to_name(role) if len(set(matches)) > 1 else "Rename all but one."
            raise InputError(f"Any of {quoted(matches)} could be the {role}. {advice}")
        if matches:
            return matches[0]
    return None


def how_to_name(role: str) -> str:
    return f"Name it with --{role}-column NAME, or {role}='NAME' in Python."


def as_labels(column: pd.Series) -> pd.Series:
    """Ids or categories as strings, missing where blank."""
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        column = column.map("{:.0f}".format, na_action="ignore")  # whole numbers that a gap turned into floats
    labels = column.astype("str").str.strip()
    if not labels.str.isascii().all():  # macOS writes a Korean syllable or an accented letter in parts
        labels = labels.str.normalize("NFC")
    return labels.mask(labels == "")


def _as_ids(column: pd.Series) -> pd.Series:
    """pandas saves the id 1001 as 1001.0 if its column has a gap."""
    labels = as_labels(column)
    return labels.str.replace(r"^([1-9]\d*|0)\.0$", r"\1", regex=True) if labels.str.endswith(".0").any() else labels


def as_numbers(column: pd.Series) -> pd.Series:
    """Floats, missing where the cell says so. Any other cell is an error."""
    return _converted(column, ratings.number_in, "a number")


def as_ratings(column: pd.Series) -> pd.Series:
    """As `as_numbers`, but a cell may be a phrase, such as "4.0 out of 5 stars"."""
    numbers = _converted(column, lambda cell: ratings.rating_in(cell).value, "a number or a rating such as 4/5")
    if not pd.api.types.is_numeric_dtype(column):
        ratings.check_one_scale(column.name, column.dropna().unique())
    return numbers


def _converted(column: pd.Series, convert: Callable[[str], float], expected: str) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        numbers, given = column.astype(float), column.notna()
    else:
        codes, cells = column.astype("str").fillna("").str.strip().factorize()
        numbers = pd.Series(np.fromiter(map(convert, cells), float)[codes], column.index, name=column.name)
        given = ~cells.str.lower().isin(NOT_AVAILABLE)[codes]
    refuse(column, given & ~np.isfinite(numbers), expected)
    return numbers


def refuse(
    column: pd.Series, wrong: pd.Series, expected: str, advice: str = "Correct it, or leave the cell empty."
) -> None:
    """Raise an error that shows the first wrong cell, if there is one."""
    if wrong.any():
        first = int(np.argmax(wrong))
        raise InputError(
            f"Column {column.name!r} has {str(column.iloc[first])[:40]!r} in data row {first + 1}, which is "
            f"not {expected} ({wrong.sum():,} such in all). {advice}"
        )


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype == object:
        column = column.map(whole_characters)
    texts = column.astype("str").fillna("")
    if len(texts) and pc.max(pc.binary_length(pa.array(texts))).as_py() > LONGEST_TEXT:  # bytes are quicker to count
        refuse(texts, texts.str.len() > LONGEST_TEXT, WITHIN_LIMIT, "Shorten it.")
    return texts


def is_blank(texts: pd.Series) -> pd.Series:
    """With no copy of them, which `strip` would make."""
    return (texts == "") | texts.str.isspace()


def each_text(texts: Any) -> Iterator[str]:
    """Of a string, of many, or of a table's text column; without the markup of a web page."""
    return map(without_markup, each_text_as_given(texts))


def each_text_as_given(texts: Any) -> Iterator[str]:
    if isinstance(texts, pd.DataFrame):
        texts = standardise(texts, required=["text"], roles=["text"])["text"]
    if not isinstance(texts, Iterable) or isinstance(texts, bytes | Mapping):
        raise InputError(f"Give a text, a list of them, or a table with a text column; not a {type(texts).__name__}.")
    for cell in [texts] if isinstance(texts, str) else texts:
        if isinstance(cell, str):
            if len(cell) > LONGEST_TEXT:
                raise InputError(f"The text {cell[:40]!r} is not {WITHIN_LIMIT}. Shorten it.")
            yield whole_characters(cell)
        elif isinstance(cell, Iterable):
            raise InputError(f"A text must be a string, not {cell!r:.60}.")
        else:
            yield "" if pd.isna(cell) else str(cell)


def whole_characters[T](value: T) -> T | str:
    """A text cut in the middle of an emoji leaves half a character, which Python and JSON allow and Arrow does not."""
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value
