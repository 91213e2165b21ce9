"""Users' text, made fit to be written down."""

import re

_CREDENTIALS = re.compile(
    r"""
    (?:
      # A password with an unescaped / ? or #. Digits alone are a port. Each search stops where
      # the next may start, so the time is linear.
        (?: (?<=://) | (?<=^//) | (?<!\S) (?!mailto:) ) [^/?\#:\[\s]* : (?!\d*\)?[/\\])
        (?: (?!://) [^@\s] )+ (?=@)
      | (?<=//) [^/?\#]+ (?=@)
      # After a mistyped scheme, a quote or a separator.
      | (?<![^\s/\\"'<(|=,;]) (?!mailto:) [^\s/\\"'<(|=,;:@]+ : [^\s/@]{1,256} (?=@)
    )
    # What follows an @ is more of the password, unless it is a host with a dot and then a path.
    (?: @ (?: [^@/?\#\s.\[]* [/?\#] [^@\s]* | [^@/?\#]* ) (?=@) )*
    """,
    re.VERBOSE,
)


def without_passwords(text: str) -> str:
    """Replace the credentials of each URL in *text* with ``***``."""
    return _CREDENTIALS.sub("***", text) if "@" in text else text


def printable(text: str) -> str:
    """Escape whatever a terminal or a log reader would act on."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def safe(text: object) -> str:
    """Return all of *text*, with no passwords and no control characters."""
    return printable(without_passwords(str(text)))


def shown(text: str, limit: int = 300) -> str:
    """Return *text* for a log or a message: no passwords, no control characters, and short."""
    text = without_passwords(text)
    return printable(text if len(text) <= limit else f"{text[:limit]}...")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
