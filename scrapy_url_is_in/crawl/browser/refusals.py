"""How to say that a browser cannot be fully guarded."""

from scrapy_url_is_in.errors import RuleError

SETTING = "URL_IS_IN_ALLOW_UNGUARDED_BROWSER"


def refusal(obstacle: str) -> RuleError:
    return RuleError(
        f"The browser cannot be fully guarded: {obstacle}. "
        f"Set {SETTING} = True to accept that it may fetch disallowed URLs."
    )
