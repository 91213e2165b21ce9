"""``dump``: the rules in force, in the rule syntax."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import click

from scrapy_url_is_in.cli.console import say, warn
from scrapy_url_is_in.cli.contents import Contents, files_of, read_sound
from scrapy_url_is_in.cli.merging import reconcile
from scrapy_url_is_in.cli.options import Selection, source_options
from scrapy_url_is_in.cli.rivals import Placed
from scrapy_url_is_in.cli.spelling import Speller
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.load import load
from scrapy_url_is_in.loading.remote import RemoteList
from scrapy_url_is_in.rules import DISALLOWED, Rule
from scrapy_url_is_in.sources import ROLES, Role, Source
from scrapy_url_is_in.text import counted, safe


@click.command("dump", short_help="Write the rules in force in the rule syntax.")
@click.option("--role", "only", type=click.Choice(ROLES), help="Only the sources in this role.")
@click.option("--origins", is_flag=True, help="End each rule with its file and line.")
@source_options
def command(selection: Selection, only: Role | None, origins: bool) -> None:
    """Write the rules in force in the rule syntax, whatever format they came in.

    There is a section for each role. Loaded in that role, it gives the same verdicts. Where the
    syntax cannot say a rule exactly, the dump fetches less, and a comment says so.

    \b
    Examples:
      scrapy-url-is-in dump --spider news
      scrapy-url-is-in dump --deny legal.csv > legal.rules
    """
    sources, cache = selection.resolve()
    sections: dict[tuple[Role, int, bool], list[_File]] = defaultdict(list)
    for source in sources:
        if only in (None, source.role):
            sections[source.role, source.scope, source.tags] += _files_in_force(source, cache)
    if len(sections) > 1:
        warn("Each section is a source of its own: as one file they would allow too much.")
    for number, ((role, _, tags), files) in enumerate(sections.items()):
        heading = f"# URL_IS_IN_{role.upper()}" + ', with "action": "tag"' * tags
        say([""] * bool(number) + [heading])
        say(_section(role, files, origins))


class _File(NamedTuple):
    contents: Contents
    only_bans: bool = False

    def rules(self) -> Iterator[Rule]:
        """Yield AdBlock's tiers from the lowest up, since a later line wins a tie."""
        for tier in sorted({priority for _, priority in self.contents.kinds}):
            for rule in self.contents.rules():
                if rule.priority == tier and (rule.verdict == DISALLOWED or not self.only_bans):
                    yield rule


def _files_in_force(source: Source, cache: Cache) -> list[_File]:
    in_force: list[_File] = []
    if source.is_remote:  # Its stored copy may serve instead of it, or beside it.
        ruleset = load(source, cache)
        if stored := RemoteList(source, cache).stored_file():
            if stored.sha256() == ruleset.current.files[0].sha256:
                return [_File(Contents(source, stored))]
            if ruleset.held:
                in_force.append(_File(Contents(source, stored)))
    with files_of(source) as files:
        only_bans = bool(in_force) and source.role == "rules"
        contents = read_sound(source, files, quiet=source.is_remote)
        return in_force + [_File(one, only_bans) for one in contents]


def _section(role: Role, files: list[_File], origins: bool) -> Iterator[str]:
    def placed_rules() -> Iterator[Placed]:
        return ((number, rule) for number, file in enumerate(files) for rule in file.rules())

    speller = Speller(role)
    verdicts = {verdict for file in files for verdict, _ in file.contents.kinds}
    changed = reconcile(role, speller, placed_rules) if len(verdicts) > 1 else {}
    caveats = 0
    for number, file in enumerate(files):
        yield f"# {safe(file.contents.file.label)}"
        for rule in file.rules():
            lines, caveat = changed.get((number, rule)) or speller.spell(rule.covers, rule.verdict)
            if caveat:
                caveats += 1
                yield safe(f"# {rule} is {caveat}")
            for line in lines.values():
                yield f"{line}  # {rule.file}:{rule.line}" if origins else line
    if caveats:
        warn(f"{counted(caveats, 'rule')} could not be written exactly. See the comments.")
