"""What only a crawl asks of a policy: addresses, Host headers, and rules to leave out."""

import pytest

from scrapy_url_is_in import Policy
from tests.support.policies import load


@pytest.mark.parametrize(
    ("roles", "address", "pattern"),
    [
        ({"deny": "127.0.0.0/8"}, "127.0.0.2", "127.0.0.0/8"),
        ({"deny": "127.0.0.0/8"}, "::ffff:127.0.0.2", "127.0.0.0/8"),
        ({"deny": "fe80::/10"}, "fe80::1%eth0", "fe80::/10"),
        ({"deny": "127.0.0.0/8"}, "192.0.2.1", None),
        ({"deny": "127.0.0.2"}, "127.0.0.2", None),
        ({"rules": "* DISALLOWED, a.test ALLOWED"}, "127.0.0.2", None),
        ({"rules": "127.0.0.0/8, 127.0.0.0/24 ALLOWED"}, "127.0.0.2", None),
        ({"rules": "127.0.0.0/8, 127.0.0.2 ALLOWED"}, "127.0.0.2", "127.0.0.0/8"),
        ({"allow": "a.test"}, "127.0.0.2", None),
        ({"allow": "*, 127.0.0.0/8 DISALLOWED"}, "127.0.0.2", "127.0.0.0/8"),
    ],
)
def test_only_networks_decide_on_an_address(roles, address, pattern):
    decision = load(**roles).decide_address(address)
    assert (None if decision.allowed else decision.rule.pattern) == pattern


def test_an_address_can_be_tagged():
    assert load(rules="127.0.0.0/8").decide_address("127.0.0.2", tagging=True).tagged
    assert not load(deny="127.0.0.0/8").decide_address("127.0.0.2", tagging=True)


@pytest.mark.parametrize("padding", [0, 6000], ids=["small", "compiled"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [("10.0.0.0/8", True), ("fc00::/7", True), ("10.0.0.1", False), ("10.0.0.0/8 ALLOWED", False)],
)
def test_has_network_bans(tmp_path, padding, line, expected):
    names = (f"name-{number}.test" for number in range(padding))
    (tmp_path / "deny.txt").write_text("\n".join(["a.test", line, *names, ""]))
    assert Policy.load(deny=tmp_path / "deny.txt").has_network_bans is expected


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("A.test:8080", "deny"),
        ("b.test", "deny"),
        ("c.test", "default"),
        ("a.test@c.test", "invalid"),
        ("c.test/a", "invalid"),
    ],
)
def test_a_host_header_meets_the_bans_but_not_the_scope(header, reason):
    policy = load(deny="a.test, b.test/docs", allow="192.0.2.1")
    assert policy.decide_host_header("http://192.0.2.1/docs", header).reason == reason


@pytest.mark.parametrize(
    ("option", "ignored"),
    [("ignore_catch_all", "*"), ("ignore_paths", "*/docs"), ("ignore_networks", "192.0.2.0/24")],
)
@pytest.mark.parametrize("ban", ["*", "*:80", "*/docs", "192.0.2.0/24", "192.0.2.1"])
def test_each_option_leaves_out_one_kind_of_rule(option, ignored, ban):
    policy, url = load(deny=ban), "http://192.0.2.1/docs"
    assert policy.decide_for_crawl(url, **{option: True}).allowed is (ban == ignored)
    assert not policy.decide_for_crawl("https://api.example/", targets=[url], **{option: True})


@pytest.mark.parametrize(
    ("network", "address"),
    [
        ("127.0.0.0/8", "127.0.0.2"),
        ("127.0.0.*", "127.0.0.2"),
        ("127.0.0.1-127.0.0.9", "127.0.0.2"),
        ("2001:db8::/32", "[2001:db8::1]"),
        ("[2001:db8::]/32", "[2001:db8::1]"),
        ("[2001:db8::/32]", "[2001:db8::1]"),
    ],
)
def test_a_network_may_have_a_port(network, address):
    policy = load(deny=f"{network}:8080")
    assert policy.has_network_bans
    assert policy.allows_many([f"http://{address}:{port}/" for port in (8080, 81)]) == [False, True]
    allowed = [policy.decide_address(address.strip("[]"), port).allowed for port in (8080, 81)]
    assert allowed == [False, True]
