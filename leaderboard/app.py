"""Shows a page's blocks with Streamlit. Text reaches it only as escaped HTML, or where it is literal."""

from functools import partial
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

import streamlit as st
from markupsafe import Markup

from affectbench.access.admission import Admission, team_for_token
from affectbench.access.challenges import is_hosted
from affectbench.access.client_limits import TooFast
from affectbench.access.viewers import WorkspaceView

from .address import Address
from .blocks import Block, Chart, Charts, Controls, Downloads, Query, Request
from .controls import controls_form
from .forms import client_address, show_markup, shown_token
from .markup import refusal_box, tag
from .uploads import discard_uploads
from .views.pages import VIEWS, page, page_name, page_title
from .views.submit import submit_page

_ASSETS = files("affectbench.leaderboard") / "assets"
_STYLE = "".join((_ASSETS / name).read_text("utf-8") for name in ("pages.css", "app.css"))
_SCRIPT = (_ASSETS / "app.js").read_text("utf-8")


def show_page(folder: Path, address: Address, admission: Admission) -> None:
    query = {key: st.query_params.get_all(key) for key in st.query_params}
    request = Request(_viewer(folder, address, shown_token()), query, _address_of)
    st.set_page_config(page_title=page_title(request), layout="wide")
    st.html(f"<style>{_STYLE}</style>")
    st.html(f'<script class="ab-script">{_SCRIPT}</script>', unsafe_allow_javascript=True)
    try:
        if not request.workspace.may_change:  # The local user has no limit.
            admission.count_read(client_address())
    except TooFast as refusal:
        show_markup(refusal_box(refusal))
        return
    if page_name(request) != "submit":
        discard_uploads()
    for position, block in enumerate(page(request, {**VIEWS, "submit": partial(submit_page, admission)})):
        _show(block, str(position))
    show_markup(tag("span.drawn", data_address=_address_of(query)))  # Tells app.js that the page is whole.


def _viewer(folder: Path, address: Address, token: str) -> WorkspaceView:
    """Decided for each page anew, so that new rules and a revoked token take effect at once."""
    workspace = WorkspaceView(folder)
    if is_hosted(workspace):  # Whatever the address, because a proxy connects from loopback.
        return workspace.as_visitor(team_for_token(workspace, token))
    return workspace if address.is_private else workspace.as_visitor()


def _address_of(query: Query) -> str:
    return "?" + urlencode(query, doseq=True)


def _show(block: Block, key: str) -> None:
    match block:
        case Markup():
            show_markup(block)
        case Chart():
            if block.caption:
                _show(tag("p.caption", block.caption), key)
            st.vega_lite_chart(spec=block.figure, theme=None, width="stretch", alt=block.summary)
        case Charts(charts):
            columns = st.columns(max(2, len(charts)), gap="medium")
            for position, chart in enumerate(charts):
                with columns[position]:
                    _show(chart, f"{key}-{position}")
        case Controls(controls):
            show_markup(controls_form(controls))
        case Downloads(downloads):
            with st.container(horizontal=True, vertical_alignment="center", gap="small"):
                st.text(block.label)
                for download in downloads:
                    st.download_button(
                        download.label,
                        download.content,
                        download.file_name,
                        key=f"download-{key}-{download.file_name}",
                        on_click="ignore",
                    )
        case _:
            block.draw()
