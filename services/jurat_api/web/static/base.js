// Adds confirmations and live updates. Every page works without them.

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Reloads each element that has an id and data-live, until it comes back without data-live.
async function refresh() {
  const live = document.querySelectorAll("[data-live]");
  if (!live.length) return;
  if (!document.hidden && getSelection().isCollapsed) {
    const response = await fetch(location.href).catch(() => null);
    if (response?.ok) {
      const newer = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of live) replace(part, newer.getElementById(part.id));
    }
  }
  setTimeout(refresh, 1000);
}

function replace(part, newer) {
  if (!newer || newer.isEqualNode(part)) return;
  const focusable = (root) => [...root.querySelectorAll("a, button, summary")];
  const focused = focusable(part).indexOf(document.activeElement);
  part.replaceWith(newer);
  focusable(newer)[focused]?.focus({ preventScroll: true });
}

setTimeout(refresh, 1000);
