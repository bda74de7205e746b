// The address is the only state. Each link and control changes its own keys of the address as it is now,
// and Streamlit draws the page again on a change of history.
if (!window.followsLinksInPlace) {
  window.followsLinksInPlace = true;
  const PAUSE_IN_TYPING = 250; // In milliseconds.
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const current = () => new URLSearchParams(location.search);
  const keyOf = (input) => input.closest("[data-key]")?.dataset.key;
  const scroller = () => document.querySelector("[data-testid=stMain]");
  let typing = null; // The timer that draws the page once the reader pauses.
  let focused = null;
  let scrollTo = null;

  const set = (query, key, values) => {
    if (JSON.stringify(query.getAll(key)) === JSON.stringify(values)) return;
    query.delete(key);
    for (const value of values) query.append(key, value);
  };

  const draw = () => {
    clearTimeout(typing);
    typing = null;
    dispatchEvent(new PopStateEvent("popstate"));
  };

  const remember = (query) => {
    history.replaceState({ scrolled: scroller().scrollTop }, "");
    if (`${query}` !== `${current()}`) history.pushState(null, "", `?${query}`);
    scrollTo = null;
  };

  // What a list shows by default, such as the runner-up, goes into the address. Otherwise it would move too.
  const withDefaults = () => {
    const query = current();
    for (const list of all(".controls select.one")) {
      if (!query.has(keyOf(list))) query.set(keyOf(list), decodeURIComponent(list.value));
    }
    return query;
  };

  const withControl = (input, values) => {
    const query = withDefaults();
    set(query, keyOf(input), values);
    query.delete("rows");
    query.delete("new");
    return query;
  };

  const follow = (link) => {
    const target = new URL(link.href).searchParams;
    const keys = link.dataset.keys?.split(" ");
    const inPlace = keys && link.closest(".pills");
    let query = target;
    if (keys && target.get("task") === current().get("task")) {
      query = inPlace ? withDefaults() : current();
      for (const key of keys) set(query, key, target.getAll(key));
    }
    remember(query);
    link.closest("[popover]")?.hidePopover();
    if (!inPlace) scroller().scrollTo(0, 0);
    draw();
  };

  document.addEventListener("click", (event) => {
    if (event.target.matches(".controls button")) {
      remember(withControl(event.target, [""]));
      draw();
    }
    const link = event.target.closest(".ab a[href^='?']");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    follow(link);
  });

  // The second half of a double click could land on a button that the first half brought there.
  const once = (event) => {
    if (event.detail > 1 && event.target.closest("[data-testid=stFormSubmitButton]")) event.stopPropagation();
  };
  document.addEventListener("click", once, { capture: true });

  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".controls :is(select, [type=checkbox])")) return;
    const inputs = all("input:checked", target.closest("fieldset"));
    const values = (target.matches("select") ? [...inputs, target] : inputs).map((input) => input.value);
    remember(withControl(target, values.length ? values.map(decodeURIComponent) : [""]));
    draw();
  });

  document.addEventListener("input", ({ target }) => {
    if (!target.matches(".controls [type=search]")) return;
    const query = withControl(target, target.value ? [target.value] : []);
    if (typing) history.replaceState(null, "", `?${query}`);
    else remember(query);
    clearTimeout(typing);
    typing = setTimeout(draw, PAUSE_IN_TYPING);
  });

  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".controls")) return;
    event.preventDefault();
    draw();
  });

  // An arrow key would otherwise add the first value of a closed list at once.
  document.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown" || !event.target.matches(".controls select:not(.one)")) return;
    if (!event.target.showPicker) return; // Safari, whose arrow keys open the list anyway.
    event.preventDefault();
    event.target.showPicker();
  });

  const fillSearchBoxes = () => {
    for (const box of all(".controls [type=search]")) {
      const text = current().get(keyOf(box)) ?? "";
      if (box.value !== text) box.value = text;
    }
  };

  // The server reads the cookie once, when this tab connects. submit.js says when another tab has changed it.
  new BroadcastChannel("affectbench-sign-in").onmessage = () => location.reload();

  // Back and Forward.
  addEventListener("popstate", (event) => {
    if (!event.isTrusted) return;
    for (const form of all(".controls")) form.reset();
    fillSearchBoxes();
    scrollTo = event.state?.scrolled ?? null;
  });

  // Drawing replaces the element that has the keyboard's focus, so its successor gets the focus.
  document.addEventListener("focusin", ({ target }) => {
    focused = target.matches(".ab :focus-visible") ? target : null;
  });
  const restoreFocus = () => {
    if (!focused || focused.isConnected || document.activeElement !== document.body) return;
    const nameOf = (element) => element.ariaLabel ?? (element.value || element.textContent);
    const twin = all(`.ab ${focused.tagName}`).find((element) => nameOf(element) === nameOf(focused));
    const successor = twin ?? document.querySelector(`[data-key="${keyOf(focused)}"] select`);
    successor?.focus({ preventScroll: true });
  };

  const restoreScroll = () => {
    const drawn = document.querySelector(".ab .drawn")?.dataset.address;
    if (scrollTo === null || `${new URLSearchParams(drawn)}` !== `${current()}`) return;
    scroller().scrollTo(0, scrollTo);
    scrollTo = null;
  };

  new MutationObserver(() => {
    fillSearchBoxes();
    restoreFocus();
    restoreScroll();
  }).observe(document.body, { childList: true, subtree: true });
  fillSearchBoxes();

  document.addEventListener("animationstart", (event) => {
    if (event.animationName === "ab-arrive") event.target.scrollIntoView({ block: "center" });
  });
}
