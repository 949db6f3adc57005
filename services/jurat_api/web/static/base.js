// Every page works without this. It adds confirmations and live updates.

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Elements with an id and data-live are replaced by their newer selves, for as long as those have it too.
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
  const stops = (root) => [...root.querySelectorAll("a, button, summary")];
  const focused = stops(part).indexOf(document.activeElement);
  part.replaceWith(newer);
  stops(newer)[focused]?.focus({ preventScroll: true });
}

setTimeout(refresh, 1000);
