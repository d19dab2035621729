"""Sejong tags for the particles and endings that Hannanum and Okt tag only coarsely."""

PARTICLES = {
    form: tag
    for tag, forms in {
        "JKS": "이 가 께서",
        "JKO": "을 를 ㄹ",
        "JKG": "의",
        "JX": "은 는 ㄴ 도 만 까지 부터 마다 조차 마저 밖에 뿐 나 이나 요 든 이든 라도 이라도 야 이야",
    }.items()
    for form in forms.split()
}
ENDINGS = dict.fromkeys(["ㄴ", "은", "는", "ㄹ", "을", "던"], "ETM") | dict.fromkeys(["ㅁ", "음", "기"], "ETN")


def particles(form: str) -> list[tuple[str, str]]:
    """One particle, or two where one such as 는 has been left on the end of another: 보다는."""
    if form not in PARTICLES and len(form) > 1 and form[-1] in "은는도만":
        return [*particles(form[:-1]), (form[-1], "JX")]
    if form in ("보단", "엔", "에선", "론"):
        return [(form[:-1] + chr(ord(form[-1]) - 4), "JKB"), ("ㄴ", "JX")]
    return [(form, PARTICLES.get(form, "JKB"))]


def ending(form: str) -> tuple[str, str]:
    return form, ENDINGS.get(form, "EF" if form[-1] in "다요죠" else "EC")
