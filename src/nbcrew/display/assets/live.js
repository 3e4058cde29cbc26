// Keeps the page's copies of one card up to date, and sends clicks back.
// It is sent as one module with copy.js and place.js.

export default function () {
  const parts = new Map();
  const copies = new Set();
  const hider = element("style", {});
  let model, place, ending, orphan, keeping, unwatch, clock;
  let skew = 0;

  const tick = () => copies.forEach((copy) => copy.tick(Date.now() / 1000 + skew));
  const send = (action, fields) =>
    model.send({ action, nonce: Math.random().toString(36).slice(2), ...fields });
  const savedCards = () => [...document.getElementsByClassName(place.card)];
  const ours = (node) =>
    [...copies].some((copy) => copy.root.contains(node)) || (ending && node.closest?.(`.${place.card}`));

  function addCodeButtons(root) {
    for (const block of all(root, ".nbc-cell:not(:has(button))")) {
      if (block.closest(".nbc-question")) continue;
      const label = place.reached ? "Insert as cell" : "Copy";
      const button = element("button", { className: "nbc-insert nbc-added" }, label);
      button.dataset.action = place.reached ? "insert" : "copy";
      block.append(button);
    }
  }

  function addCopy(root) {
    const typesetter = model.widget_manager?.rendermime?.latexTypesetter;
    const copy = new Copy(root, (part) => {
      addCodeButtons(part);
      for (const formula of all(part, ".mathjax_process")) typesetter?.typeset(formula);
    });
    copies.add(copy);
    copy.update([...parts.values()]);
    tick();
    return copy;
  }

  // Bring the page into line: a copy over each card that needs one, and the controls for afterwards.
  function look() {
    if (place.reached && parts.size) {
      for (const output of bareOutputs([...document.getElementsByClassName(`${place.card}-so-far`), ...savedCards()])) {
        const spare = [...copies].find((copy) => !copy.root.isConnected);
        const mount = spare?.root ?? newMount();
        output.after(mount);
        if (!spare) addCopy(mount);
      }
    }
    // Where the widget is an output of its own, the steps so far are only for the saved file.
    const soFar = `.${place.card}-so-far`;
    const hiding = !place.reached && copies.size && parts.size;
    const rule = hiding ? `${soFar}, .jp-OutputArea-child:has(${soFar}) {display: none}` : "";
    if (hider.textContent !== rule) hider.textContent = rule;
    if (!ending) return;
    const drawn = [...copies].flatMap((copy) => all(copy.root, ".nbc"));
    (ending.stays ? drawn : savedCards()).forEach(equip);
  }

  function dropCopies() {
    parts.clear();
    clearInterval(clock);
    copies.forEach((copy) => (place.reached ? copy.root.remove() : copy.clear()));
    copies.clear();
  }

  // Keep the cell's output up to date from here. Only the page that ran a cell is sent its
  // outputs, and a reload makes it another page: an orphan.
  function keep() {
    if (keeping) return;
    keeping = true;
    send("card");
  }

  function receive(message) {
    if (message.problem) return tell(message.problem);
    if (message.bundle) {
      if (keeping) keepCard(model.widget_manager.context, place, message.bundle);
    } else if (message.ended) {
      ending = message;
      clearInterval(clock);
      if (!ending.stays) dropCopies();
      if (place.reached && findOutput(model.widget_manager.context, `${place.card}-so-far`)) keep();
    } else if (message.whole ? !parts.size : parts.size) {
      // A page that holds nothing waits for the whole, and any other has no need of it.
      change(message);
      if (message.running && orphan) keep();
    }
    look();
  }

  function change({ changes, now }) {
    skew = now - Date.now() / 1000;
    const changed = changes.map(([key, holder, start, middle, end]) => {
      const old = [...(parts.get(key)?.html ?? "")]; // by code point, as Python counts
      const html = old.slice(0, start).join("") + middle + old.slice(old.length - end).join("");
      parts.set(key, { key, holder, html });
      return parts.get(key);
    });
    copies.forEach((copy) => copy.update(changed));
    tick();
  }

  function equip(card) {
    if (card.lastElementChild?.matches(".nbc-added")) return;
    addCodeButtons(card);
    const form = element("form", { className: "nbc-added", hidden: !ending.offers.includes("follow_up") });
    form.dataset.action = "follow_up";
    const box = element("input", { placeholder: "Ask a follow-up", ariaLabel: "Follow-up" });
    const again = element("button", { type: "button", title: "Ask the model again, with no replay" }, "Run again, fresh");
    again.dataset.action = "rerun";
    again.hidden = !ending.offers.includes("rerun");
    form.append(box, element("button", {}, "Ask"), again, element("output", {}));
    card.append(form);
  }

  function tell(problem) {
    for (const line of all(document, ".nbc output")) if (ours(line)) line.value = problem;
  }

  function answer(form, button) {
    const text = form.querySelector("input").value;
    send("answer", { target: form.dataset.target, choice: button?.value, text });
    all(form, "button, input").forEach((control) => (control.disabled = true));
  }

  function submit(event) {
    const form = event.target;
    if (!ours(form)) return;
    event.preventDefault();
    if (form.dataset.action === "answer") return answer(form, event.submitter);
    const box = form.querySelector("input");
    if (!box.value.trim()) return;
    send(form.dataset.action, { target: form.dataset.target, text: box.value });
    box.value = "";
    form.querySelector("output").value = form.dataset.action === "steer" ? "Sent. It is read before the next turn." : "";
  }

  function click(event) {
    const target = event.target.closest?.("button, a.nbc-traced");
    if (!target || !ours(target)) return;
    const action = target.dataset.action;
    if (target.matches("a")) return reveal(event, target);
    // The second half of a double click may land on the next question's button.
    if (event.detail > 1) return event.preventDefault();
    if (target.matches(".nbc-question [type=button]")) return answer(target.form, target);
    if (!action) return;
    event.preventDefault();
    const code = target.closest(".nbc-cell")?.querySelector("pre");
    if (action === "copy") return copyCode(target, code);
    send(action, { target: target.dataset.target, text: code?.textContent });
    if (action === "stop") target.disabled = true;
  }

  async function copyCode(button, code) {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that isn't secure, or a frame, has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected: copy it";
    }
    setTimeout(() => (button.textContent = "Copy"), 3000);
  }

  function toggle({ target }) {
    if (target.open && target.dataset.lazy && ours(target)) send("open", { target: target.dataset.lazy });
  }

  function reveal(event, link) {
    event.preventDefault();
    event.stopPropagation();
    // An untrusted notebook keeps an id under another name.
    const id = CSS.escape(link.getAttribute("href").slice(1));
    const step = link.closest(".nbc").querySelector(`#${id}, [data-jupyter-id=${id}]`);
    for (let node = step; node; node = node.parentElement) if (node.matches("details")) node.open = true;
    step?.parentElement.querySelector("summary").focus();
    step?.scrollIntoView({ block: "nearest" });
  }

  // Left alone, the notebook takes Enter and Space on our controls as its own shortcuts.
  function keydown(event) {
    const control = event.target.matches?.("input, button, summary, a");
    if (control && ["Enter", " "].includes(event.key) && !event.shiftKey && ours(event.target))
      event.stopPropagation();
  }

  const listeners = Object.entries({ click, submit, keydown, toggle });

  // With the kernel gone, no control could work.
  function retire() {
    unwatch();
    listeners.forEach(([type, listener]) => window.removeEventListener(type, listener, true));
    all(document, `.${place.card} .nbc-added`).forEach((added) => added.remove());
    model.off("msg:custom", receive);
    dropCopies();
    hider.remove();
  }

  return {
    initialize(context) {
      model = context.model;
      place = model.get("place");
      model.on("msg:custom", receive);
      model.on("comm:close", retire);
      const kernel = model.widget_manager?.kernel;
      kernel?.statusChanged.connect((_, status) => /restarting|dead|terminating/.test(status) && retire());
      kernel?.disposed.connect(retire);
      listeners.forEach(([type, listener]) => window.addEventListener(type, listener, true));
      document.head.append(hider);
      unwatch = watchPage(look);
      clock = setInterval(tick, 500);
      orphan = place.reached && kernel?.clientId !== place.ranBy;
      if (orphan && kernel?.clientId === place.askedBy) keep();
      // What was sent before this script loaded is lost.
      send("hello");
      return retire;
    },
    render({ el }) {
      const copy = addCopy(el);
      look();
      return () => {
        copies.delete(copy);
        look();
      };
    },
  };
}
