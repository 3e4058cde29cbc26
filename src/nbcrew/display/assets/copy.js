// One copy of the live view on the page, made of the parts that the kernel draws.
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
  const scrolled = all(node, "[open] > pre, [open] > .nbc-thought").map((box) => box.scrollTop);
  const focused = all(node, "summary, button").indexOf(document.activeElement);
  node.innerHTML = html;
  all(node, "details").forEach((fold, i) => (fold.open = open[i] ?? fold.open));
  all(node, "[open] > pre, [open] > .nbc-thought").forEach((box, i) => scrolled[i] && (box.scrollTop = scrolled[i]));
  all(node, "summary, button")[focused]?.focus({ preventScroll: true });
}

class Copy {
  // `finish` is given each part once it is drawn.
  constructor(root, finish) {
    this.root = root;
    this.finish = finish;
    this.clear();
  }

  clear() {
    this.root.replaceChildren();
    this.nodes = new Map();
    this.holders = new Map([["", this.root]]);
  }

  // Measuring makes the browser lay the page out, so it is done once for all the parts.
  update(parts) {
    const atEnd = (list) => list.scrollHeight - list.scrollTop - list.clientHeight < 30;
    const lists = new Set(parts.map(({ holder }) => holder).filter((key) => key.endsWith(".steps")));
    const following = [...lists].map((key) => this.holders.get(key)).filter((list) => list && atEnd(list));
    const known = this.nodes.size;
    parts.forEach((part) => this.put(part));
    if (this.nodes.size > known) following.forEach((list) => (list.scrollTop = list.scrollHeight));
  }

  put({ key, holder: holderKey, html }) {
    const holder = this.holders.get(holderKey);
    if (!holder) return;
    if (!this.nodes.has(key)) {
      const node = key === holderKey ? holder : holder.appendChild(element("div", {}));
      node.dataset.part = "";
      this.nodes.set(key, node);
    }
    const node = this.nodes.get(key);
    refill(node, html);
    for (const inner of all(node, "[data-holds]")) this.holders.set(inner.dataset.holds, inner);
    this.finish(node);
  }

  tick(now) {
    for (const clock of all(this.root, "[data-since]")) {
      const text = duration(now - clock.dataset.since);
      if (clock.textContent !== text) clock.textContent = text;
    }
    for (const timeline of all(this.root, "[data-origin]"))
      timeline.style.setProperty("--now", now - timeline.dataset.origin);
    for (const control of all(this.root, ".nbc-while")) {
      const head = control.closest(".nbc-child, .nbc").querySelector(".nbc-head");
      control.toggleAttribute("hidden", !head.querySelector("[data-since]"));
    }
  }
}
