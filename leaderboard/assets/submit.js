// Sends each form without leaving the page, so that a refusal or a lost connection costs nothing that was typed.
const answer = () => document.getElementById("answer");
const entryForm = (within) => within.querySelector("form.entry");
const chosen = new WeakMap(); // Each picker's files, which the browser forgets when more are added.

// Tabs share the cookie. Signing in spares the other Submit pages, which may hold a draft.
const otherTabs = new BroadcastChannel("affectbench-sign-in");
otherTabs.onmessage = ({ data }) => data === "sign-out" && location.reload();

function showAnswer() {
  answer().focus({ preventScroll: true });
  scrollTo(0, 0);
}

function complain(text) {
  answer().innerHTML = '<div role="alert" class="callout wrong"><p class="headline"></p></div>';
  answer().querySelector("p").textContent = text;
  showAnswer();
}

function post(address, fields, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest(); // Unlike fetch, it tells how much has been sent.
    request.open("POST", address);
    request.responseType = "document";
    request.upload.onprogress = ({ loaded, total }) => {
      progress.value = loaded < total ? `Sending: ${Math.floor((100 * loaded) / total)}%` : "Waiting for the answer…";
    };
    request.onloadend = () => resolve(request);
    request.send(fields);
  });
}

function choose(picker, files) {
  const [transfer, list] = [new DataTransfer(), picker.form.querySelector(".chosen")];
  list.replaceChildren();
  for (const file of files) {
    transfer.items.add(file);
    list.insertAdjacentHTML("beforeend", '<li class="row"><button type="button">Remove</button></li>');
    list.lastChild.prepend(file.name);
    const remove = list.lastChild.querySelector("button");
    remove.ariaLabel = `Remove ${file.name}`;
    remove.onclick = ({ detail: clicks }) => {
      if (clicks > 1) return;
      choose(picker, files.filter((other) => other !== file));
      picker.focus();
    };
  }
  picker.files = transfer.files;
  chosen.set(picker, files);
  answer().replaceChildren(); // What was said of the earlier files no longer holds.
}

// The browser will not read a file that has changed on disk since it was chosen.
async function changedFile(picker) {
  for (const file of picker?.files ?? []) {
    try {
      await file.slice(0, 1).arrayBuffer();
    } catch {
      return file;
    }
  }
}

// The new page takes over the entry form as it was filled in, unless that entry has just been stored.
function showPage(main, keepsDraft) {
  const [draft, blank] = [entryForm(document), entryForm(main)];
  const sameTarget = draft?.getAttribute("action") === blank?.getAttribute("action");
  document.querySelector("main").replaceWith(main);
  if (keepsDraft && draft && sameTarget) blank.replaceWith(draft);
  if (answer().firstChild) showAnswer();
  else main.querySelector("form.entry input, [name=token]")?.focus({ preventScroll: true });
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  const picker = form.querySelector("[type=file]");
  if (picker && !picker.reportValidity()) return;
  const address = submitter.getAttribute("formaction") ?? form.getAttribute("action");
  const fields = new FormData(form);
  const controls = document.querySelectorAll("main :is(button, input, textarea, select)");
  const progress = document.createElement("output");
  submitter.parentElement.append(progress);
  answer().replaceChildren();
  for (const control of controls) control.disabled = true;
  const changed = await changedFile(picker);
  const request = changed ? null : await post(address, fields, progress);
  for (const control of controls) control.disabled = false;
  progress.remove();

  const main = request?.response?.querySelector("main.ab");
  if (main) {
    const kind = new URL(address, location).searchParams.get("do");
    if (request.status === 200 && ["sign-in", "sign-out"].includes(kind)) otherTabs.postMessage(kind);
    showPage(main, !(request.status === 200 && address === entryForm(document)?.getAttribute("action")));
  } else if (changed) {
    choose(picker, [...picker.files].filter((file) => file !== changed));
    complain(`${changed.name} has changed since you chose it, so nothing was sent. Add it again.`);
  } else if (request.status === 413) {
    complain("These files are too large for this server, so nothing was stored."); // A proxy's answer.
  } else {
    const fault = request.status ? `answered with error ${request.status}` : "did not answer";
    form.querySelector(":popover-open")?.hidePopover();
    complain(`The server ${fault}. It is safe to try again: nothing counts twice.`);
  }
});

// New files join the earlier ones, and replace those of the same name. Choosing the same again fires "cancel".
for (const kind of ["change", "cancel"]) {
  document.addEventListener(kind, ({ target: picker }) => {
    if (picker.type !== "file") return;
    const added = [...picker.files];
    const earlier = (chosen.get(picker) ?? []).filter((file) => !added.some(({ name }) => name === file.name));
    choose(picker, [...earlier, ...added]);
  });
}

// After Back, the browser has put the files into the picker again, and says nothing of it.
addEventListener("pageshow", () => {
  const picker = document.querySelector("[type=file]");
  if (picker?.files.length) choose(picker, [...picker.files]);
});

// The second click of a double click must not press whatever has moved under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
