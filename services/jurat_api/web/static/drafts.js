// Warns before unsaved edits are left, and puts them back after Back or a reload.
// The browser's own restoring is off: it would put old values beside a new `base` and a new `once` token.
{
  const HIDDEN = ["csrf", "once", "base"];
  const forms = () => [...document.querySelectorAll("form[method=post]:has([name=once]):not(.inline)")];
  const addressOf = (form) => form.getAttribute("action");
  const field = (form, name) => form.querySelector(`[name=${name}]`);
  const drafts = structuredClone(history.state?.drafts ?? {}); // By the form's address.
  let hasSent = false;
  let discarding = false;

  // Maps each field's name to its values. A file counts by its name and date.
  const valuesOf = (form) => {
    const values = {};
    for (const { name } of form.querySelectorAll("[name]")) if (!HIDDEN.includes(name)) values[name] = [];
    for (const [name, value] of new FormData(form)) {
      values[name]?.push(value instanceof File ? value.name && `${value.name} ${value.lastModified}` : value);
    }
    return values;
  };

  const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

  const changesOf = (form) => {
    const untouched = form.cloneNode(true);
    HTMLFormElement.prototype.reset.call(untouched);
    const shown = valuesOf(untouched);
    return Object.fromEntries(Object.entries(valuesOf(form)).filter(([name, values]) => !same(values, shown[name])));
  };

  const isUnsaved = (form) => {
    if (same(drafts[addressOf(form)]?.sent?.changes, changesOf(form))) return false;
    return "unsaved" in form.dataset || !same(changesOf(form), {});
  };

  const remember = (form, sent = drafts[addressOf(form)]?.sent) => {
    const changes = changesOf(form);
    if (sent || !same(changes, {})) drafts[addressOf(form)] = { changes, base: field(form, "base")?.value, sent };
    else delete drafts[addressOf(form)];
    if (same(history.state?.drafts ?? {}, drafts)) return;
    try {
      history.replaceState({ drafts }, "");
    } catch {
      // The text is too large for the browser's history. The warning still comes.
    }
  };

  // The next page gets the draft that was sent, in case it is the sign-in page. Without an argument, this takes it.
  const handOver = (draft) => {
    try {
      const earlier = JSON.parse(sessionStorage.getItem("draft"));
      sessionStorage.setItem("draft", JSON.stringify(draft ?? null));
      return earlier;
    } catch {
      return null; // Storage is off or full. The sign-in page still shows the text.
    }
  };

  const fill = (form, name, values) => {
    const controls = form.querySelectorAll(`[name="${CSS.escape(name)}"]`);
    for (const control of controls) {
      if (control.matches("[type=checkbox], [type=radio]")) control.checked = values.includes(control.value);
      else if (control.type !== "file") control.value = values[0] ?? "";
      control.closest("details")?.toggleAttribute("open", true);
    }
    if (!controls.length && values.length && field(form, "base")) {
      // Someone has removed this row. The server asks whose change stays.
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value: values[0] }));
    }
  };

  const sendAsNew = (form) => {
    delete drafts[addressOf(form)]; // Without it, the form gets a new token.
    form.requestSubmit(form.querySelector("button"));
  };

  const discard = () => {
    discarding = true;
    history.replaceState(null, "");
    location.reload();
  };

  const announce = (form, template, act) => {
    const notice = document.getElementById(template).content.cloneNode(true);
    notice.querySelector("button").addEventListener("click", (event) => {
      event.target.disabled = true; // Against a double click.
      act(form);
    });
    form.before(notice);
  };

  const restore = (form, { changes, base, sent }) => {
    const baseField = field(form, "base");
    const isOutdated = baseField?.value !== base;
    const isSent = same(sent?.changes, changes);
    if (isSent && isOutdated) {
      delete drafts[addressOf(form)]; // The page already shows what was saved.
      return;
    }
    for (const [name, values] of Object.entries(changes)) fill(form, name, values);
    if (isOutdated && baseField && base) {
      // An edited field keeps the base that it was edited from, so that a clash is still found.
      const before = JSON.parse(base);
      const merged = { ...before, ...JSON.parse(baseField.value) };
      for (const name of Object.keys(changes)) if (name in before) merged[name] = before[name];
      baseField.value = JSON.stringify(merged);
    }
    if (isSent) announce(form, "draft-sent", sendAsNew);
    else if (!same(changesOf(form), {})) announce(form, "draft-restored", discard);
  };

  // On the window, this runs after the listeners that may cancel the event.
  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !forms().includes(form)) return;
    const [once, changes, earlier] = [field(form, "once"), changesOf(form), drafts[addressOf(form)]?.sent];
    once.value = same(earlier?.changes, changes) ? earlier.once : newToken();
    remember(form, { changes, once: once.value });
    handOver({ address: addressOf(form), changes, base: field(form, "base")?.value });
  });

  addEventListener("change", (event) => {
    if (forms().includes(event.target.form)) remember(event.target.form);
  });

  addEventListener("beforeunload", (event) => {
    if (discarding) return;
    for (const form of forms()) remember(form);
    if (forms().some(isUnsaved)) event.preventDefault();
  });

  // A page that the browser kept whole holds used tokens, and perhaps a secret.
  addEventListener("pageshow", (event) => {
    if (event.persisted && (hasSent || document.querySelector(".list-secret"))) location.reload();
  });
  addEventListener("submit", () => (hasSent = true));

  const hasReturned = ["back_forward", "reload"].includes(performance.getEntriesByType("navigation")[0]?.type);
  for (const address of Object.keys(drafts)) {
    const form = forms().find((each) => addressOf(each) === address);
    if (form && hasReturned) restore(form, drafts[address]);
    else delete drafts[address];
  }

  const handed = handOver();
  if (handed && document.querySelector("form[action='/sign-in']")) {
    handOver({ ...handed, isUnsent: true });
  } else if (handed?.isUnsent && !hasReturned) {
    const form = forms().find((each) => addressOf(each) === handed.address);
    if (form) restore(form, handed);
  }
}
