// Streamlit reruns on a change of history, so a link between pages need not load the app again.
if (!window.followsLinksInPlace) {
  window.followsLinksInPlace = true;
  document.addEventListener("click", (event) => {
    const link = event.target.closest(".ab a[href^='?']");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const pageOf = (address) => new URL(address).searchParams.get("page");
    if (pageOf(link.href) !== pageOf(location.href) || !link.closest(".pills")) {
      document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    }
    history.pushState(null, "", link.href);
    dispatchEvent(new PopStateEvent("popstate"));
  });
  document.addEventListener("animationstart", (event) => {
    if (event.animationName === "ab-arrive") event.target.scrollIntoView({ block: "center" });
  });
}
