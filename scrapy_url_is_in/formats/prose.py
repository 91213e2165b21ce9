"""Lines that are not simply patterns: titles, and verdicts that are misspelt or misplaced."""

import re

from scrapy_url_is_in.formats.damaged import names_a_host
from scrapy_url_is_in.formats.words import VERDICTS, near_verdict
from scrapy_url_is_in.rules import ALLOWED, DISALLOWED, Verdict
from scrapy_url_is_in.rules.syntax import SURT

_PLAIN_WORD = re.compile(r"[^.:*=/]*:?")
_LIKE_A_PATTERN = re.compile(r"://|(?<!\S)[.=*]\S*\w|\w,\w+[,)]|(?<!\S)/\w")
_MISTYPED_HOST = re.compile(r"[a-z0-9-]+(?:,|\. | \.)[a-z]{2,}")
_DECORATED_WORD = re.compile(r"[^\w./]*[^\W\d_][^./:@\\]*:?|\d{4}-\d\d-\d\d")
_TABLE_HEADER = re.compile(
    r"(?:^|[,;\t])\"?(?:url|domain|host|(?:web)?site)s?\"?(?:[,;\t](?! )|\Z)", re.I
)


def is_title(text: str, words: list[str]) -> bool:
    """Tell whether a line that is no pattern is a title, such as ``Opt-outs:`` or ``-----``."""
    if not any(map(str.isalnum, text)):
        return True
    if len(words) == 1:
        return _DECORATED_WORD.fullmatch(text) is not None
    return not (
        _LIKE_A_PATTERN.search(text) or _MISTYPED_HOST.fullmatch(text) or names_a_host(text)
    )


def is_table_header(text: str, words: list[str]) -> bool:
    return len(words) > 1 and _TABLE_HEADER.search(text) is not None and not names_a_host(text)


def title_or_mistake(words: list[str]) -> str | None:
    """Return the fix for a line that is a title in a list, but a mistake among verdicts.

    ``Please block`` and ``Links followed`` look just like ``localhost deny`` and ``com alowed``.
    """
    if len(words) != 2 or not _is_plain_word(words[0]) or words[1].upper() in (ALLOWED, DISALLOWED):
        return None
    if verdict := VERDICTS.get(words[1].lower()):
        return f"after a plain word, write {verdict}"
    meant = None if words[1].isupper() else near_verdict(words[1])
    return meant and f"did you mean {meant}?"


def mistaken_verdict(text: str, words: list[str], listed: Verdict) -> str | None:
    """Return the fix for a line with a verdict that cannot be used as it stands."""
    if len(words) == 1:
        is_heading = VERDICTS.get(text.strip("[]:").lower(), listed) != listed
        return "a heading changes no verdict: write one on each line" if is_heading else None
    has_pattern = names_a_host(text) or _LIKE_A_PATTERN.search(text)
    if len(words) > 2 and not has_pattern:
        return None
    for word in dict.fromkeys((words[1], words[-1])):
        if word.lower() not in VERDICTS and (meant := near_verdict(word)):
            return f"did you mean {meant}?"
    if not has_pattern:
        return None
    for word in (word.rstrip(":.").lower() for word in words):
        # "Please block a.example" among other bans is a damaged ban.
        if word.upper() in (ALLOWED, DISALLOWED) or VERDICTS.get(word, listed) != listed:
            return "write the pattern, then the verdict, and start a comment with #"
    return None


def _is_plain_word(word: str) -> bool:
    return _PLAIN_WORD.fullmatch(word) is not None and not SURT.fullmatch(word)
