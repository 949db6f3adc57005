// Unfolds and shows a quote when its evidence is clicked, and saves a label without reloading the page.

function showQuote(id) {
  const start = id.startsWith("quote-") && document.getElementById(id);
  if (!start) return;
  for (let part = start; (part = part.parentElement.closest("details")); ) part.open = true;
  for (const mark of document.querySelectorAll("mark[data-quotes]")) {
    mark.classList.toggle("run-current", mark.dataset.quotes.split(" ").includes(id));
  }
  start.scrollIntoView();
  start.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest(".run-evidence");
  if (link) showQuote(link.hash.slice(1));
});

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.matches(".run-label")) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, submitter));
  const response = await fetch(form.action, { method: "POST", body }).catch(() => null);
  const footer = form.closest("footer");
  const newer = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html").getElementById(footer.id);
  if (newer) {
    footer.replaceWith(newer);
    (document.getElementById(submitter.id) ?? newer.querySelector("button")).focus();
  } else {
    // Submit it again as a plain form, so that the browser shows the error page.
    form.classList.remove("run-label");
    form.requestSubmit(submitter);
  }
});

showQuote(location.hash.slice(1));
