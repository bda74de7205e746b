"""The Submit page's widgets. Streamlit reads their labels as Markdown, so every label is a constant."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import streamlit as st
from markupsafe import Markup

from affectbench import Receipt, Refused, Submitted, Task, TaskStatus, Upload, check, submit
from affectbench.access.admission import Admission
from affectbench.access.viewers import WorkspaceView
from affectbench.actions.hosting.entering import check_files, enter
from affectbench.actions.hosting.status import pick_final, team_status, withdraw_own
from affectbench.base.condition_keys import CLEAN
from affectbench.base.wording import count
from affectbench.output.challenge_sheets import receipt_text
from affectbench.output.conditions import condition_choices

from .markup import callout, note, refusal_box, sentence, tag
from .uploads import allow_uploads, discard_uploads


def show_markup(markup: Markup) -> None:
    st.html(tag("div.ab", markup))


def shown_token() -> str:
    """It lives in the browser's session alone, and never in an address."""
    return str(st.session_state.get("token", ""))


def client_address() -> str:
    """Streamlit gives none for loopback."""
    return st.context.ip_address or "127.0.0.1"


@contextmanager
def _refusals_shown() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        show_markup(refusal_box(refusal))


def sign_in_form(admission: Admission) -> None:
    with st.form("sign-in", border=False), _refusals_shown():
        token = st.text_input("Token", type="password", autocomplete="off")
        if st.form_submit_button("Sign in", type="primary"):
            admission.sign_in(token, client_address(), "sign-in on the Submit page")
            st.session_state["token"] = token
            st.rerun()


def sign_out_form(team: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"Signed in as {team}")
        if st.button("Sign out"):
            del st.session_state["token"]
            st.rerun()


def final_form(admission: Admission, workspace: WorkspaceView, status: TaskStatus) -> None:
    names = [entry.name for entry in reversed(status.entries) if not entry.withdrawn]
    with st.form(f"final-{status.task}-{status.split}", border=False), _refusals_shown():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Your entry", names)
            picked, withdrawn = st.form_submit_button("Make final"), st.form_submit_button("Withdraw")
        if picked or withdrawn:
            change = pick_final if picked else withdraw_own
            with admission.writing(workspace):
                change(status.task, name, split=status.split, workspace=workspace)
            st.rerun()


def entry_form(admission: Admission, workspace: WorkspaceView, task: Task) -> None:
    allow_uploads(workspace.team)
    if answer := st.session_state.pop("answer", None):
        show_markup(callout("sure", answer))
    # A new key is the only way to empty an uploader.
    attempt = st.session_state.get("entries stored", 0)
    dropped = st.file_uploader("Prediction files", accept_multiple_files=True, key=f"files-{attempt}")
    files = [Upload(file.name, file.getvalue()) for file in dropped]
    if files:
        identity = (task.name, *(file.file_id for file in dropped))
        with _refusals_shown():
            if st.session_state.get("checked", (None,))[0] != identity:
                with admission.writing(workspace):
                    st.session_state["checked"] = identity, _verdict(workspace, task, files)
            show_markup(st.session_state["checked"][1])
    with st.form(f"entry-{attempt}", border=False), _refusals_shown():
        name = st.text_input("Name")
        description = st.text_area("Description", height=68, placeholder="Optional")
        seen = [task.corpus] if st.checkbox("A pretrained model in it was trained on this corpus") else []
        clear = st.checkbox("If the entry is stored already, clear the details that I left empty above")
        condition, replace = CLEAN, False
        if workspace.may_change:
            replace = st.checkbox("Replace other predictions of the same name. They can be restored.")
            condition = st.selectbox("Audio condition", condition_choices(), width=200)
        if not st.form_submit_button("Submit entry", type="primary"):
            return
        store = partial(submit, condition=condition, replace=replace) if workspace.may_change else enter
        if clear:
            store = partial(store, description=description, trained_on=seen)
        else:
            store = partial(store, description=description or None, trained_on=seen or None)
        with admission.writing(workspace):
            stored = store(task.name, files, name, workspace=workspace)
        discard_uploads()
        st.session_state["entries stored"] = attempt + 1
        split = (stored.score if isinstance(stored, Receipt) else stored).split
        if answer := _answer(stored):
            st.session_state["answer"] = answer
        elif label := _row_of(workspace, task, split, name.strip()):
            place = {"page": "board", "task": task.name, "split": split, "new": label}
            st.query_params.from_dict(place | ({} if condition == CLEAN else {"condition": condition}))
        st.rerun()


def _answer(stored: Receipt | Submitted) -> str | None:
    """What happened, unless a new row on the board says it all."""
    if isinstance(stored, Receipt):
        return receipt_text(stored) if stored.repeated else None
    return stored.message if stored.changes or stored.outcome != "stored" else None


def _verdict(workspace: WorkspaceView, task: Task, files: Sequence[Upload]) -> Markup:
    try:
        found = (check if workspace.may_change else check_files)(task.name, files, workspace=workspace)
    except Refused as refusal:
        return refusal_box(refusal)
    valid = (
        f"Valid: {count(len(found.files), 'run')} on the {count(found.clips, 'clip')} of split {found.split}."
    )
    return callout("sure", valid, *(note(sentence(warning)) for warning in found.warnings))


def _row_of(workspace: WorkspaceView, task: Task, split: str, name: str) -> str | None:
    """The new entry's label on its board. A team's is there only if it is final."""
    if workspace.may_change:
        return name
    (status,) = (s for s in team_status(workspace=workspace) if (s.task, s.split) == (task.name, split))
    return next((f"{workspace.team}/{name}" for e in status.entries if e.final and e.name == name), None)
