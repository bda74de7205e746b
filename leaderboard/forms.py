"""The Submit page's forms, as plain HTML. Each names its task, its team and its entry, so it cannot hit another."""

from markupsafe import Markup

from affectbench import Task, TaskStatus, TeamEntry
from affectbench.base.names import MAX_NAME
from affectbench.output.conditions import condition_choices

from .blocks import Request
from .markup import note, tag


def sign_in_form(request: Request) -> Markup:
    token = tag("input", type="password", name="token", required="", autocomplete="off")
    fields = (tag("label", "Token", token), tag("button.primary", "Sign in"))
    return _form("form.row", _action(request, "sign-in", request.get("task")), *fields)


def sign_out_form(request: Request, team: str) -> Markup:
    who = tag("span", "Signed in as ", tag("strong", tag("bdi", team)))
    action = _action(request, "sign-out", request.get("task"))
    return _form("form.row", action, who, tag("button", "Sign out"))


def entry_form(request: Request, task: Task) -> Markup:
    seen = "A pretrained model in it was trained on this corpus"
    fields = [
        tag("label", "Prediction files", tag("input", type="file", name="files", multiple="", required="")),
        tag("ul.chosen", aria_label="Chosen files"),
        tag("label", "Name", tag("input", type="text", name="name", required="", maxlength=str(MAX_NAME))),
        tag("label", "Description (optional)", tag("textarea", name="description", rows="2")),
        _tick("trained_on", task.corpus, seen),
        _tick("clear", "yes", "If the entry is stored already, clear the details that I left empty above"),
    ]
    if request.workspace.may_change:
        conditions = tag("select", *(tag("option", key) for key in condition_choices()), name="condition")
        fields += [
            _tick("replace", "yes", "Replace other predictions of the same name. They can be restored."),
            tag("label", "Audio condition", conditions),
        ]
    else:
        fields.append(note("Everybody can read the name and the description of your final entry."))
    # Enter in a field presses a form's first button, and checking costs no try.
    checking = tag(
        "button", "Check files", formaction=_action(request, "check", task.name), formnovalidate=""
    )
    buttons = tag("div.row", checking, tag("button.primary", "Submit entry"))
    return _form("form.entry", _action(request, "entry", task.name), *fields, buttons)


def entry_buttons(request: Request, status: TaskStatus, entry: TeamEntry, key: str) -> Markup:
    """What a team can do with one of its entries. `key` is unique on the page."""

    def button(kind: str, text: str) -> Markup:
        action = _action(request, kind, status.task)
        return tag("button", text, formaction=action, aria_label=f"{text}: {entry.name}")

    if status.state != "open" or entry.disqualified:
        return Markup()
    if entry.withdrawn:
        buttons = [button("restoring", "Undo")]
    else:
        asking = tag(
            "button", "Withdraw", type="button", popovertarget=key, aria_label=f"Withdraw: {entry.name}"
        )
        keeping = tag("button", "Keep it", type="button", popovertarget=key, autofocus="")
        question = tag(
            "div",
            tag("p.headline", 'Withdraw "', tag("bdi", entry.name), '"?'),
            tag("p", "Its try stays used. You can undo this until the phase closes."),
            tag("div.row", keeping, button("withdrawal", "Yes, withdraw")),
            id=key,
            popover="",
            role="alertdialog",
            aria_label=f"Withdraw {entry.name}?",
        )
        buttons = [button("pick", "Make final"), asking, question]
    named = {"name": entry.name, "split": status.split}
    hidden = (tag("input", type="hidden", name=name, value=value) for name, value in named.items())
    return _form("form.row", None, *hidden, *buttons)


def _action(request: Request, kind: str, task: str | None) -> str:
    return request.link("submit", task=task, team=request.workspace.team, do=kind)


def _form(name: str, action: str | None, *children: Markup) -> Markup:
    return tag(name, *children, action=action, method="post", enctype="multipart/form-data")


def _tick(name: str, value: str, text: str) -> Markup:
    return tag("label.tick", tag("input", type="checkbox", name=name, value=value), text)
