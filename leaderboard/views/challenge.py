"""A hosted challenge, explained to a visitor: how to take part, what counts, and how much time is left."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from markupsafe import Markup

from affectbench import Phase, Rules, challenge
from affectbench.access.rules import in_words
from affectbench.base.wording import count

from ..blocks import Request
from ..markup import callout, facts, join, note, tag

_ADDRESS = re.compile(r"(https?://[^\s<>\"“”]*[^\s<>\"“”'’.,;:!?)\]]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)")


def challenge_intro(request: Request, rules: Rules) -> Markup:
    paragraphs = (tag("p.lede", _linked(text)) for text in re.split(r"\n\s*\n", rules.description) if text)
    places = {"Website": _link(rules.url), "Data": _link(rules.data_url), "Contact": _linked(rules.contact)}
    guides = [_what_counts(rules)]
    if any(phase.state() != "closed" for phase in rules.phases):
        guides.insert(0, _how_to_take_part(request, rules))
    heading = tag("h1", rules.name) + join(paragraphs) + facts(places)
    return heading + phase_cards(request, rules) + tag("div.cards.phases.guides", *guides)


def token_advice(rules: Rules) -> Markup:
    if rules.contact:
        return join(["Ask the organiser for a token: ", _linked(rules.contact)])
    return join(["Ask the organiser for a token."])


def outside_note(request: Request, tasks: Sequence[str], split: str | None) -> Markup:
    """Says so, where a challenge is hosted and these tasks' split does not count in it."""
    rules = request.fetch(challenge)
    if rules is None or all(rules.phase(task, split) for task in tasks):
        return Markup()
    what = f"Split {split}" if all(rules.current(task) for task in tasks) else "This task"
    home = tag("a", "the challenge", href=request.link("overview"))
    return note(tag("strong", f"{what} is not part of ", home, "."), " Teams cannot submit to it.")


def phase_time(request: Request, phase: Phase) -> Markup:
    """When it opens or closes, and how long that is from now."""
    if phase.state() == "closed":
        return join([f"Phase {phase.name} has closed."])
    verb, moment = ("closes", phase.closes) if phase.state() == "open" else ("opens", phase.opens)
    wait = _time_until(request, moment)
    return join([f"Phase {phase.name} {verb} at {in_words(moment)}", ", in " + wait if wait else None, "."])


def phase_cards(request: Request, rules: Rules) -> Markup:
    return tag("div.cards.phases", *(_phase_card(request, phase) for phase in rules.phases))


def duration_in_words(length: timedelta) -> str:
    """Its two largest units, rounded down.

    >>> [duration_in_words(timedelta(minutes=minutes)) for minutes in (0.9, 61, 1445, 3000)]
    ['less than a minute', '1 hour and 1 minute', '1 day', '2 days and 2 hours']
    """
    hours, minutes = divmod(length.seconds // 60, 60)
    units = {"day": length.days, "hour": hours} if length.days else {"hour": hours, "minute": minutes}
    if length < timedelta(minutes=1):
        return "less than a minute"
    return " and ".join(count(number, unit) for unit, number in units.items() if number)


def _time_until(request: Request, moment: datetime) -> Markup:
    """A page may stay open for hours, so it says when it was drawn. A report is read later still."""
    if request.static:
        return Markup()
    now = datetime.now(UTC)
    return tag("span.from-now", tag("strong", duration_in_words(moment - now)), f" (as of {now:%H:%M} UTC)")


def _phase_card(request: Request, phase: Phase) -> Markup:
    state = phase.state()
    tasks = (tag("a", task, href=request.link("board", task=task, split=phase.split)) for task in phase.tasks)
    limits = {"in all": phase.max_entries, "a day": phase.max_per_day}
    tries = " and ".join(f"{most} {per}" for per, most in limits.items() if most)
    known = {
        "Tasks": join(tasks, ", "),
        "Opens": in_words(phase.opens),
        "Closes": in_words(phase.closes),
        "Opens in": _time_until(request, phase.opens) if state == "upcoming" else None,
        "Time left": _time_until(request, phase.closes) if state == "open" else None,
        "Tries": f"{tries}, for each task" if tries else "no limit",
        "Private part": f"{phase.private_share:.0%}" if phase.private_share else "none",
    }
    badge = tag("span.badge.fresh" if state == "open" else "span.badge", state)
    return callout("plain", join([f"Phase {phase.name} ", badge]), facts(known))


def _how_to_take_part(request: Request, rules: Rules) -> Markup:
    data = (
        join(["Get the data from ", _link(rules.data_url), "."])
        if rules.data_url
        else "Ask for the data too."
    )
    submitting = "Submit page of the challenge's server"
    if not request.static:
        submitting = tag("a", "Submit page", href=request.link("submit"))
    steps = [
        join([token_advice(rules)]),
        data,
        "Predict every clip of a task. Its Task tab has the file format and a template.",
        join(["Sign in with your token on the ", submitting, ", and upload your predictions."]),
    ]
    return tag("section", tag("h2", "How to take part"), tag("ol", *(tag("li", step) for step in steps)))


def _what_counts(rules: Rules) -> Markup:
    lines = []
    if any(phase.max_entries or phase.max_per_day for phase in rules.phases):
        lines.append(
            "Each entry uses one try. Tries are counted for each task, and a new day begins at 00:00 UTC. "
            "Checks and refused files are free."
        )
    lines.append("Your team's latest entry counts, unless you pick another one before the close.")
    if any(phase.private_share for phase in rules.phases):
        lines.append(
            "Some of the test clips form a private part. Until the close, you see scores on the others only. "
            "The final ranking uses the private part only."
        )
    lines.append(
        "Your team's name is public, and so are the name and the description of the entry that counts."
    )
    return tag("section", tag("h2", "What counts"), tag("ul", *(tag("li", line) for line in lines)))


def _link(address: str) -> Markup:
    target = address if address.startswith(("http://", "https://")) else f"mailto:{address}"
    return tag("a", address, href=target) if address else Markup()


def _linked(text: str) -> Markup:
    """Plain text, in which each web or e-mail address is a link that shows where it leads."""
    return join(_link(piece) if _ADDRESS.fullmatch(piece) else piece for piece in _ADDRESS.split(text))
