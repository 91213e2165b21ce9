"""Gather a crawl's sources from its settings and its spider."""

import json
from pathlib import Path
from typing import Any, get_args

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.project import get_project_settings

from scrapy_url_is_in.errors import RuleError, suggestion
from scrapy_url_is_in.sources import Role, Source, parse_sources

ROLES: tuple[Role, ...] = get_args(Role)

_PROJECT_DENY = "_URL_IS_IN_PROJECT_DENY"
_ATTRIBUTES = [f"url_is_in_{role}" for role in ROLES]
_PROJECT_SCOPE, _SPIDER_SCOPE = 0, 1


def remember_project_deny_lists(settings: BaseSettings) -> None:
    if _PROJECT_DENY not in settings:
        settings.set(_PROJECT_DENY, [settings["URL_IS_IN_DENY"]], "addon")


def gather_sources(settings: BaseSettings, spider: Spider | type[Spider] | None) -> list[Source]:
    """Return the sources in force: deny lists, rule files, then scopes, the project's first."""
    for name in dir(spider):
        if name.lower().startswith("url_is_in") and name not in _ATTRIBUTES:
            raise RuleError(
                f"Unknown spider attribute {name}. {suggestion(name.lower(), _ATTRIBUTES)}"
            )
    sources: list[Source] = []
    for role in ROLES:
        given = _of_settings(settings, role) + _of_spider(spider, role)
        # The same deny list may well be named twice. Among rule files, the order matters.
        sources += dict.fromkeys(given) if role == "deny" else given
    return sources


def project_folder() -> Path:
    config = closest_scrapy_cfg()
    return Path(config).parent if config else Path.cwd()


def _of_settings(settings: BaseSettings, role: Role) -> list[Source]:
    name = f"URL_IS_IN_{role.upper()}"
    priority = settings.getpriority(name) or 0
    sources = _parse(name, role, settings[name], typed=priority >= SETTINGS_PRIORITIES["cmdline"])
    if role == "deny" and priority == SETTINGS_PRIORITIES["spider"]:
        # custom_settings has replaced the project's value, but deny lists only add up.
        [of_project] = settings[_PROJECT_DENY] or [get_project_settings()[name]]
        return _parse(name, role, of_project) + sources
    return sources


def _of_spider(spider: Spider | type[Spider] | None, role: Role) -> list[Source]:
    name = f"url_is_in_{role}"
    sources = []
    if role == "deny":
        for cls in reversed((spider if isinstance(spider, type) else type(spider)).__mro__):
            if not hasattr(type(value := vars(cls).get(name)), "__get__"):
                sources += _parse(name, role, value)
    value = getattr(spider, name, None)
    is_argument = isinstance(spider, Spider) and name in vars(spider)
    if is_argument and value == "":
        raise RuleError(f"The spider argument {name} is empty.")
    return sources + _parse(name, role, value, typed=is_argument, scope=_SPIDER_SCOPE)


def _parse(
    name: str, role: Role, value: Any, *, typed: bool = False, scope: int = _PROJECT_SCOPE
) -> list[Source]:
    """Parse the value of one setting or attribute, which may have been *typed* in a shell."""
    folders = [Path.cwd(), project_folder()] if typed else [project_folder()]
    if isinstance(value, BaseSettings):
        value = value.copy_to_dict()
    try:
        if typed and isinstance(value, str):
            value = _split(value)
        return parse_sources(role, value, folders=folders, scope=scope if role == "allow" else 0)
    except RuleError as error:
        raise RuleError(f"{name}: {error}") from None


def _split(text: str) -> Any:
    if text.lstrip().startswith(("[", "{")):
        try:
            return json.loads(text)
        except ValueError as error:
            raise RuleError(f"The JSON is broken: {error}.") from None
    return [part for part in map(str.strip, text.split(",")) if part]
