// Accepts a file dropped anywhere on an import form, and shows how long the import has taken.
for (const form of document.querySelectorAll("form.importing")) {
  const [file, button, progress] = ["[type=file]", "button", ".importing-progress"].map((s) => form.querySelector(s));
  let clock;
  const show = (working) => {
    clearInterval(clock);
    button.disabled = working;
    progress.hidden = !working;
  };
  for (const name of file ? ["dragover", "drop"] : []) {
    form.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      if (name === "drop") file.files = event.dataTransfer.files;
    });
  }
  form.addEventListener("submit", () => {
    show(true);
    const [began, seconds] = [Date.now(), progress.querySelector("[data-seconds]")];
    clock = setInterval(() => (seconds.textContent = `${Math.round((Date.now() - began) / 1000)} s`), 1000);
  });
  addEventListener("pageshow", () => show(false));
}
