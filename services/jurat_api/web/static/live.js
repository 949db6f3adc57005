// Updates each element that has an id and data-live, until it comes back without data-live.
// It changes only the nodes that differ, so focus, scrolling, typed text and opened steps stay.
{
  const status = document.getElementById("live-status");
  const address = new URL(location);
  address.searchParams.delete("answer");
  status?.querySelector("a").setAttribute("href", address); // Without a session, it leads to the sign-in page.
  let pressed = false;
  let held = false; // Whether the last update left selected text as it was.

  addEventListener("pointerdown", (event) => (pressed = event.button === 0), true);
  for (const name of ["pointerup", "pointercancel", "dragend", "contextmenu"]) {
    addEventListener(name, () => (pressed = false), true);
  }
  addEventListener("blur", () => (pressed = false));

  const say = (state) => {
    for (const line of status.children) line.hidden = line.dataset.state !== state;
  };

  const isSelected = (node) => {
    const selection = getSelection();
    const selected = !selection.isCollapsed && selection.containsNode(node, true) && node.textContent.trim() !== "";
    held ||= selected;
    return selected;
  };

  // Nodes with one key are the same thing at two times. A Cancel form never turns into a Delete form.
  const keyOf = (node) => {
    if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
    const identity = ["id", "action", "name"].map((name) => node.getAttribute(name)).find(Boolean);
    return `${node.nodeName} ${identity ?? node.classList[0]}`;
  };

  const updateAttributes = (old, newer) => {
    for (const name of new Set([...old.getAttributeNames(), ...newer.getAttributeNames()])) {
      const value = newer.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
  };

  const updateChildren = (old, newer) => {
    const wanted = [...newer.childNodes];
    const lastPlace = new Map(wanted.map((node, place) => [keyOf(node), place]));
    let current = old.firstChild;
    const dropCurrent = () => {
      const dropped = current;
      current = current.nextSibling;
      if (!isSelected(dropped)) dropped.remove();
    };
    for (const [place, node] of wanted.entries()) {
      const comesLater = () => current.nodeType === Node.ELEMENT_NODE && lastPlace.get(keyOf(current)) > place;
      while (current && keyOf(current) !== keyOf(node) && !comesLater()) dropCurrent();
      if (current && keyOf(current) === keyOf(node)) {
        update(current, node);
        current = current.nextSibling;
      } else {
        old.insertBefore(node, current);
      }
    }
    while (current) dropCurrent();
  };

  const update = (old, newer) => {
    if (old.isEqualNode(newer)) return;
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (!isSelected(old)) old.nodeValue = newer.nodeValue;
    } else if (!old.matches("[name=once]")) {
      // A form keeps its token, or the two halves of a double click could carry different ones.
      updateAttributes(old, newer);
      updateChildren(old, newer);
    }
  };

  const fetchPage = async () => {
    const response = await fetch(address, { signal: AbortSignal.timeout(10_000) });
    if (new URL(response.url).pathname === "/sign-in") return { state: "signed-out" };
    if (response.status >= 500) return { state: "unreachable" };
    return { page: new DOMParser().parseFromString(await response.text(), "text/html") };
  };

  const refresh = async () => {
    const { page, state } = await fetchPage().catch(() => ({ state: "unreachable" }));
    if (!page) return say(state);
    if (pressed) return; // What is under the pointer must not move before the click ends.
    let notice = null;
    for (const part of document.querySelectorAll("[data-live]")) {
      const newer = page.getElementById(part.id);
      held = false;
      if (newer) update(part, newer);
      else notice = "gone";
      if (held) {
        part.toggleAttribute("data-live", true);
        notice ??= "selected";
      }
    }
    // After a new sign-in, the page's forms need that session's token.
    const csrf = page.querySelector("[name=csrf]")?.value;
    for (const field of csrf ? document.querySelectorAll("[name=csrf]") : []) field.value = csrf;
    say(notice);
  };

  const keepRefreshing = async () => {
    if (!document.querySelector("[data-live]")) return;
    if (!document.hidden) await refresh();
    setTimeout(keepRefreshing, 1000);
  };

  setTimeout(keepRefreshing, 1000);
}
