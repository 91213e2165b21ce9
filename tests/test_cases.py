"""Run the acceptance cases in tests/cases, through both kinds of index.

A case has `files` (name -> text, saved in `encoding`), the sources `deny`, `rules` and `allow`,
and either URLs that must be `allowed` and `disallowed`, or the words a load `error` must contain.
`reason` and `line` map a URL to the reason and the line number that its decision must give.
"""

import gzip
import sys
from pathlib import Path

import pytest

from scrapy_url_is_in import Policy, RuleError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CASES = {
    f"{path.stem}/{name}": case
    for path in sorted(Path(__file__).with_name("cases").glob("*.toml"))
    for name, case in tomllib.loads(path.read_text("utf-8")).items()
}


@pytest.fixture(params=["memory", "compiled"])
def _index_kind(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr("scrapy_url_is_in.loading.build.SMALL_BYTES", -1)


@pytest.mark.usefixtures("_index_kind")
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case.get("files", {}).items():
        data = text.encode(case.get("encoding", "utf-8"))
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    roles = {role: case.get(role) for role in ("deny", "rules", "allow")}

    if "error" in case:
        with pytest.raises(RuleError) as refusal:
            Policy.load(**roles)
        assert [word for word in case["error"] if word not in str(refusal.value)] == []
        return

    policy = Policy.load(**roles)
    verdicts = {
        **dict.fromkeys(case.get("allowed", []), True),
        **dict.fromkeys(case.get("disallowed", []), False),
    }
    assert verdicts
    assert {url: policy.allows(url) for url in verdicts} == verdicts
    assert {url: policy.decide(url).allowed for url in verdicts} == verdicts
    for url, reason in case.get("reason", {}).items():
        assert policy.decide(url).reason == reason
    for url, line in case.get("line", {}).items():
        assert policy.decide(url).rule.line == line
