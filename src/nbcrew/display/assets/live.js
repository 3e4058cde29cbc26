// Keeps the page's copy of the parts that the kernel draws, and sends clicks back.
// All HTML arrives escaped from the kernel: nothing here builds markup from a model's text.

const all = (root, selector) => [...root.querySelectorAll(selector)];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

// Replace a part's content, keeping what the reader has opened, scrolled or focused.
function refill(node, html) {
  const open = all(node, "details").map((fold) => fold.open);
  const scrolled = all(node, "pre, .nbc-thought").map((box) => box.scrollTop);
  const focused = all(node, "summary").indexOf(document.activeElement);
  node.innerHTML = html;
  all(node, "details").forEach((fold, i) => (fold.open = open[i] ?? fold.open));
  all(node, "pre, .nbc-thought").forEach((box, i) => scrolled[i] && (box.scrollTop = scrolled[i]));
  all(node, "summary")[focused]?.focus();
}

function addInsertButtons(root) {
  for (const block of all(root, ".nbc-cell:not(:has(button))")) {
    if (block.closest(".nbc-question")) continue;
    const button = element("button", { className: "nbc-insert nbc-added" }, "Insert as cell");
    button.dataset.action = "insert";
    block.append(button);
  }
}

// One copy of the live card on the page.
class Copy {
  constructor(root, typesetter) {
    this.root = root;
    this.typesetter = typesetter;
    this.clear();
  }

  clear() {
    this.root.replaceChildren();
    this.nodes = new Map();
    this.holders = new Map([["", this.root]]);
  }

  put(key, holderKey, html) {
    const holder = this.holders.get(holderKey);
    if (!holder) return;
    const atEnd = holder.scrollHeight - holder.scrollTop - holder.clientHeight < 30;
    if (!this.nodes.has(key)) {
      const node = key === holderKey ? holder : holder.appendChild(element("div", {}));
      node.dataset.part = "";
      this.nodes.set(key, node);
    }
    const node = this.nodes.get(key);
    refill(node, html);
    for (const inner of all(node, "[data-holds]")) this.holders.set(inner.dataset.holds, inner);
    addInsertButtons(node);
    for (const formula of all(node, ".mathjax_process")) this.typesetter?.typeset(formula);
    if (atEnd) holder.scrollTop = holder.scrollHeight;
  }

  tick(now) {
    for (const clock of all(this.root, "[data-since]"))
      clock.textContent = duration(now - clock.dataset.since);
    for (const timeline of all(this.root, "[data-origin]"))
      timeline.style.setProperty("--now", now - timeline.dataset.origin);
    for (const control of all(this.root, ".nbc-while")) {
      const head = control.closest(".nbc-child, .nbc").querySelector(".nbc-head");
      control.hidden = !head.querySelector("[data-since]");
    }
  }
}

export default function () {
  const parts = new Map();
  const copies = new Set();
  const hider = element("style", {});
  let model, card, ending, observer, pending;
  let skew = 0;

  const tick = () => copies.forEach((copy) => copy.tick(Date.now() / 1000 + skew));
  const send = (action, fields) =>
    model.send({ action, nonce: Math.random().toString(36).slice(2), ...fields });
  const ours = (node) =>
    [...copies].some((copy) => copy.root.contains(node)) || (ending && node.closest?.(`.${card}`));

  // The card of the steps so far is for the saved file, and for a page where this never loads.
  function hideSnapshot() {
    const shown = card && copies.size && parts.size;
    hider.textContent = shown ? `.${card}-so-far, .jp-OutputArea-child:has(.${card}-so-far) {display: none}` : "";
  }

  function receive(message) {
    card = message.card;
    if (message.problem) return all(document, `.${card} output`).forEach((line) => (line.value = message.problem));
    if (message.ended) return end(message);
    if (message.reset) {
      parts.clear();
      copies.forEach((copy) => copy.clear());
    } else if (!parts.size) return; // joined late: the answer to "hello" will bring everything
    skew = message.now - Date.now() / 1000;
    for (const [key, holder, start, middle, end] of message.changes) {
      const old = [...(parts.get(key)?.html ?? "")]; // by code point, as Python counts
      const html = old.slice(0, start).join("") + middle + old.slice(old.length - end).join("");
      parts.set(key, { holder, html });
      copies.forEach((copy) => copy.put(key, holder, html));
    }
    hideSnapshot();
    tick();
  }

  function end(message) {
    ending ??= message;
    // The notebook draws an output when it likes, and again after a move or a scroll.
    const cards = document.getElementsByClassName(card);
    const equipAll = () => [...cards].forEach(equip);
    observer?.disconnect();
    observer = new MutationObserver(() => {
      pending ??= setTimeout(() => ((pending = null), equipAll()), 100);
    });
    observer.observe(document.body, { childList: true, subtree: true });
    equipAll();
  }

  function equip(saved) {
    if (saved.lastElementChild?.matches(".nbc-added")) return;
    addInsertButtons(saved);
    // A reloaded page takes no more output for a cell that ran before, so a new run couldn't show.
    const form = element("form", { className: "nbc-added", hidden: Boolean(ending.reloaded) });
    form.dataset.action = "follow_up";
    const box = element("input", { placeholder: "Ask a follow-up", ariaLabel: "Follow-up" });
    const again = element("button", { type: "button", title: "Ask the model again, with no replay" }, "Run again, fresh");
    again.dataset.action = "rerun";
    form.append(box, element("button", {}, "Ask"), again, element("output", {}));
    saved.append(form);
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
    const text = action === "insert" ? target.parentNode.querySelector("pre").textContent : "";
    send(action, { target: target.dataset.target, text });
    if (action === "stop") target.disabled = true;
  }

  function reveal(event, link) {
    event.preventDefault();
    const id = CSS.escape(link.getAttribute("href").slice(1));
    const step = link.closest(".nbc").querySelector(`#${id}`);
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

  const listeners = Object.entries({ click, submit, keydown });

  // With the kernel gone, no control could work.
  function retire() {
    observer?.disconnect();
    clearTimeout(pending);
    listeners.forEach(([type, listener]) => window.removeEventListener(type, listener, true));
    if (card) all(document, `.${card} .nbc-added`).forEach((added) => added.remove());
    parts.clear();
    copies.forEach((copy) => copy.clear());
    hider.remove();
  }

  return {
    initialize(context) {
      model = context.model;
      model.on("msg:custom", receive);
      model.on("comm:close", retire);
      const kernel = model.widget_manager?.kernel;
      kernel?.statusChanged.connect((_, status) => /restarting|dead|terminating/.test(status) && retire());
      listeners.forEach(([type, listener]) => window.addEventListener(type, listener, true));
      document.head.append(hider);
      // After a page reload the kernel doesn't know that this copy is empty.
      setTimeout(() => parts.size || ending || send("hello"), 700);
      return retire;
    },
    render({ el }) {
      const copy = new Copy(el, model.widget_manager?.rendermime?.latexTypesetter);
      copies.add(copy);
      parts.forEach(({ holder, html }, key) => copy.put(key, holder, html));
      hideSnapshot();
      tick();
      const clock = setInterval(tick, 500);
      return () => {
        clearInterval(clock);
        copies.delete(copy);
        hideSnapshot();
      };
    },
  };
}
