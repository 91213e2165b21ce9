"""What an errback receives."""

from typing import Any

from scrapy.exceptions import IgnoreRequest

from scrapy_url_is_in.policy.decision import Decision
from scrapy_url_is_in.text import shown, without_passwords


class RequestDisallowed(IgnoreRequest):
    """The rules disallow a request, or the URL that its response came from."""

    def __init__(self, url: str, decision: Decision) -> None:
        super().__init__(f"Disallowed {shown(url)} ({decision})")
        self.url = without_passwords(url)
        self.decision = decision

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.url, self.decision)
