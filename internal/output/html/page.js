
"use strict";
// Shows a chart's values at the pointer, at a touch, or by the arrow keys. A tip is
// [across, down, text], with places in thousandths. The text never becomes markup.
(() => {
  const parsed = new WeakMap();
  let added = [], current = -1;

  const tipsOf = (plot) => {
    if (!parsed.has(plot)) parsed.set(plot, JSON.parse(plot.dataset.tips).sort((a, b) => a[0] - b[0]));
    return parsed.get(plot);
  };

  const add = (parent, className, style = {}) => {
    const element = Object.assign(document.createElement("div"), { className });
    Object.assign(element.style, style);
    added.push(parent.appendChild(element));
    return element;
  };

  const clear = () => {
    added.forEach((element) => element.remove());
    added = [];
  };

  const show = (plot, index) => {
    clear();
    if (!tipsOf(plot)[index]) return;
    current = index;
    const [across, down, text] = tipsOf(plot)[index];
    const left = across / 10 + "%";
    if (!plot.closest(".bar")) {
      for (const each of plot.closest(".stack") ? document.querySelectorAll(".stack .plot") : [plot]) add(each, "cursor", { left });
    }
    if (down !== null) add(plot, "ring", { left, top: down / 10 + "%" });
    const tip = add(document.body, "tip");
    tip.setAttribute("role", "status");
    for (const line of text.split("\n")) add(tip, "").textContent = line;

    const box = plot.getBoundingClientRect(), gap = 12, room = document.documentElement.clientWidth;
    const x = box.left + box.width * across / 1000, y = box.top + box.height * (down ?? 0) / 1000;
    tip.style.left = Math.max(4, x + gap + tip.offsetWidth < room ? x + gap : x - gap - tip.offsetWidth) + "px";
    tip.style.top = (y - gap - tip.offsetHeight > 0 ? y - gap - tip.offsetHeight : y + gap) + "px";
  };

  const point = (event) => {
    const plot = event.target.closest?.(".plot");
    if (!plot) return clear();
    const box = plot.getBoundingClientRect(), upright = "nearest" in plot.dataset ? 0.5 : 0;
    let best = -1, least = Infinity;
    tipsOf(plot).forEach(([across, down], index) => {
      const distance = Math.hypot(box.left + box.width * across / 1000 - event.clientX,
        upright * (box.top + box.height * (down ?? 0) / 1000 - event.clientY));
      if (distance < least) [best, least] = [index, distance];
    });
    show(plot, best);
  };

  addEventListener("pointermove", point);
  addEventListener("pointerdown", point);
  // Taking the focus may scroll the page, and the tip then follows its chart.
  const focused = () => document.activeElement?.matches(".plot:focus-visible") && document.activeElement;
  addEventListener("scroll", () => focused() && added.length ? show(focused(), Math.max(current, 0)) : clear());
  addEventListener("focusin", () => focused() && show(focused(), 0));
  addEventListener("focusout", () => { current = -1; });
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || !event.target.matches(".plot")) return clear();
    event.preventDefault();
    show(event.target, Math.min(Math.max(current + step, 0), tipsOf(event.target).length - 1));
  });

  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...document.querySelectorAll("details.printed:not([open])")];
    opened.forEach((fold) => { fold.open = true; });
  });
  addEventListener("afterprint", () => opened.forEach((fold) => { fold.open = false; }));
})();
