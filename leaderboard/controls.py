"""A page's controls as plain HTML. They hold no state: `assets/app.js` writes each change into the address."""

from collections.abc import Sequence
from urllib.parse import quote

from markupsafe import Markup

from .blocks import Control
from .markup import tag


def controls_form(controls: Sequence[Control]) -> Markup:
    return tag("form.controls", *map(_field, controls))


def _field(control: Control) -> Markup:
    if control.options is None:
        # The browser fills in the text. Were it here, each answer would replace the box while the reader types.
        inputs = tag("input", type="search", aria_label=control.label, placeholder=control.hint)
    elif control.most == 1:
        options = (_option(name, selected=name in control.chosen) for name in control.options)
        inputs = tag("select.one", *options, aria_label=control.label)
    else:
        inputs = _several(control, control.options)
    return tag("fieldset", tag("legend", control.label), inputs, data_key=control.key)


def _several(control: Control, options: Sequence[str]) -> Markup:
    """A list to add from, a ticked box for each chosen value, and a button that takes them all out."""
    others = [name for name in options if name not in control.chosen]
    if len(control.chosen) >= control.most and others:
        prompt, others = f"At most {control.most} at a time", []
    elif control.chosen:
        prompt = "Add another" if others else "All are chosen"
    else:
        prompt = control.hint or "Choose"
    adding = tag("select", tag("option", prompt, value=""), *map(_option, others), aria_label=control.label)
    if not control.chosen:
        return adding
    boxes = (
        tag("label", tag("input", type="checkbox", value=quote(name), checked=""), tag("bdi.name", name))
        for name in control.chosen
    )
    return adding + tag("div.chosen", *boxes, tag("button", "Clear all", type="button"))


def _option(name: str, selected: bool = False) -> Markup:
    """The value is quoted, because Streamlit drops an attribute that looks like markup."""
    return tag("option", name, value=quote(name), selected="" if selected else None)
