import pytest

from affectbench.leaderboard.address import Address

PROXIED = Address(public_url="https://Bench.example/boards/")


@pytest.mark.parametrize(
    ("address", "private"),
    [(Address(), True), (Address("localhost"), True), (Address("::1"), True), (PROXIED, False)]
    + [(Address(host), False) for host in ("0.0.0.0", "::", "", "192.0.2.1", "bench.example")],
)
def test_only_loopback_without_a_public_address_is_private(address, private):
    assert address.is_private == private


@pytest.mark.parametrize(
    ("address", "own", "foreign"),
    [
        (Address(), ["localhost:9", "127.0.0.1", "[::1]:8501"], ["bench.example", "192.0.2.1"]),
        (PROXIED, ["bench.example", "BENCH.example:443", "127.0.0.1:8501"], ["bench.example.org"]),
        (Address("0.0.0.0"), ["192.0.2.1:8501", "localhost"], ["bench.example"]),
    ],
)
def test_a_server_answers_to_its_own_names_alone(address, own, foreign):
    malformed = ["", "localhost.example", "x@localhost", "localhost:x", "[::1"]
    assert all(map(address.answers_to, own))
    assert not any(map(address.answers_to, foreign + malformed))


def test_a_page_is_the_server_s_own_only_from_the_same_port_or_the_public_address():
    assert Address().is_own_page("http://localhost:8501", "localhost:8501")
    assert PROXIED.is_own_page("https://bench.example", "127.0.0.1:8501")
    for origin in ("http://localhost:3000", "null", "", "http://bench.example"):
        assert not Address().is_own_page(origin, "localhost:8501")
        assert not PROXIED.is_own_page(origin, "localhost:8501")


def test_behind_tls_a_plain_page_of_the_same_name_is_another_sites():
    assert PROXIED.is_own_page("https://bench.example", "bench.example")
    assert not PROXIED.is_own_page("http://bench.example", "bench.example")
    assert PROXIED.is_own_page("http://127.0.0.1:8501", "127.0.0.1:8501")


def test_a_busy_port_and_a_malformed_public_address_are_clear_errors(shell):
    with Address(port=0).listen() as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in shell("serve", "--port", port, status=1).stderr
    assert "must look like https://" in shell("serve", "--public-url", "bench.example", status=1).stderr
