"""What a reader does in the browser. Each step waits until the page shows what its address says."""

_SETTLED = """() => {
    if (!document.querySelector(".ab-script")) return location.protocol === "file:" && document.readyState === "complete";
    const drawn = [...document.querySelectorAll(".ab .drawn")];
    const same = (mark) => `${new URLSearchParams(mark.dataset.address)}` === `${new URLSearchParams(location.search)}`;
    return drawn.length === 1 && same(drawn[0]) && !document.querySelector("[data-stale=true]")
        && document.querySelector("[data-test-script-state=notRunning]") !== null;
}"""


def settled(page):
    page.wait_for_function(_SETTLED)


def follow(page, name):
    """Clicks a link, a tab or a pill, in the app or in a report."""
    settled(page)
    page.get_by_role("link", name=name, exact=True).first.click()
    settled(page)


def choose(page, label, option):
    """Picks from a control's list."""
    settled(page)
    page.get_by_role("combobox", name=label, exact=True).select_option(label=option)
    settled(page)
