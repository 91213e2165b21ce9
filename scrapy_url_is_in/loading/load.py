"""Load any source, for the first time or again."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.loading.build import StillChanging, build
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.remote import RemoteList
from scrapy_url_is_in.loading.rulesets import RuleSet
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.local import find_files

logger = logging.getLogger(__name__)

_RETRIES = 3


def load(source: Source, cache: Cache) -> RuleSet:
    """Load *source*, and log its warnings. Raises `RuleError`."""
    ruleset = RemoteList(source, cache).load() if source.is_remote else _load_local(source, cache)
    for warning in ruleset.warnings():
        logger.warning("%s", warning)
    return ruleset


def check_roles(rulesets: Sequence[RuleSet]) -> None:
    """Refuse sources that, taken together, cannot be what their user meant."""
    groups: dict[tuple[str, int], list[RuleSet]] = {}
    for ruleset in rulesets:
        groups.setdefault((ruleset.role, ruleset.scope), []).append(ruleset)
    for (role, _), group in groups.items():
        labels = ", ".join(ruleset.label for ruleset in group)
        allows = any(ruleset.rules > ruleset.bans for ruleset in group)
        if role == "allow" and not allows:
            raise RuleError(f"The scope {labels} allows nothing, so nothing would be fetched.")
        if role != "allow" and allows and not any(one.bans or one.held for one in group):
            raise RuleError(
                f"{labels} has ALLOWED rules and disallows nothing, so everything would be "
                "fetched. A scope goes in URL_IS_IN_ALLOW."
            )


def _load_local(source: Source, cache: Cache) -> RuleSet:
    for _ in range(_RETRIES):
        with suppress(StillChanging):
            return build(source, find_files(source), cache)
    return build(source, find_files(source), cache)
