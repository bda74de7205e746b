"""Shows a page's blocks with Streamlit. Text reaches it only as escaped HTML, or where it is literal."""

from functools import partial
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from affectbench import Refused
from affectbench.access.admission import Admission
from affectbench.access.client_limits import TooFast

from .address import Address
from .blocks import Action, Block, Chart, Charts, Controls, Download, Downloads, Request
from .controls import controls_form
from .markup import asset_text, callout, download_links, refusal_box, tag
from .views.pages import VIEWS, page, page_title
from .visits import TOKEN_COOKIE, address_of, viewer_for

_STYLE = asset_text("pages.css", "app.css")
_SCRIPT = asset_text("app.js")


def show_page(folder: Path, address: Address, admission: Admission) -> None:
    query = {key: st.query_params.get_all(key) for key in st.query_params}
    token = st.context.cookies.get(TOKEN_COOKIE, "")
    request = Request(viewer_for(folder, address, token), query, address_of)
    st.set_page_config(page_title=page_title(request), layout="wide")
    st.html(f"<style>{_STYLE}</style>")
    st.html(f'<script class="ab-script">{_SCRIPT}</script>', unsafe_allow_javascript=True)
    try:
        if not request.workspace.may_change:  # The local user has no limit.
            admission.count_read(st.context.ip_address or "127.0.0.1")  # It gives none for loopback.
    except TooFast as refusal:
        _show_markup(refusal_box(refusal))
        return
    for block in page(request, VIEWS):
        _show(request, block)
    _show_markup(tag("span.drawn", data_address=address_of(query)))  # Tells app.js that the page is whole.


def _show_markup(markup: Markup) -> None:
    st.html(tag("div.ab", markup))


def _show(request: Request, block: Block) -> None:
    match block:
        case Markup():
            _show_markup(block)
        case Chart():
            if block.caption:
                _show_markup(tag("p.caption", block.caption))
            st.vega_lite_chart(spec=block.figure, theme=None, width="stretch", alt=block.summary)
        case Charts(charts):
            columns = st.columns(max(2, len(charts)), gap="medium")
            for position, chart in enumerate(charts):
                with columns[position]:
                    _show(request, chart)
        case Controls(controls):
            _show_markup(controls_form(controls))
        case Action():
            _show_action(block)
        case Downloads():
            _show_markup(download_links(block, partial(_download_link, request)))


def _download_link(request: Request, download: Download) -> Markup:
    """Streamlit's own downloads would answer whoever has their address. `PlainServer` answers this one."""
    return tag("a", download.label, href=address_of({**request.query, "download": [download.file_name]}))


def _show_action(action: Action) -> None:
    key = f"{action.label}-{action.about}"
    with st.form(key, border=False):
        written = (
            [] if action.text is None else [st.text_area(action.text_label, action.text, key=f"text-{key}")]
        )
        if st.form_submit_button(action.label):
            try:
                st.session_state[f"answer-{key}"] = action.run(*written)
            except Refused as refusal:
                _show_markup(refusal_box(refusal))
            else:
                st.rerun()
        if answer := st.session_state.pop(f"answer-{key}", None):
            _show_markup(tag("div", callout("sure", answer), role="status"))
