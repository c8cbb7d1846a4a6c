// Choosing a summary's word shows its numbers, its attention in green, and its coverage as bars.
for (const viewer of document.querySelectorAll(".pgtutor-viewer:not([data-live])")) {
  const words = [...viewer.querySelectorAll("[data-attention]")];
  if (!words.length) continue; // An untrusted notebook has dropped the numbers.
  viewer.dataset.live = "true";
  const steps = words.map(word => JSON.parse(word.dataset.attention).map(head => new Map(head)));
  const source = [...viewer.querySelectorAll(".pgtutor-source span")];
  const resting = source.map(word => word.style.backgroundColor);
  const controls = viewer.querySelector(".pgtutor-controls");
  const buttons = [];
  const numbers = document.createElement("div");
  numbers.className = "pgtutor-numbers";
  numbers.setAttribute("aria-live", "polite");
  numbers.style.cssText = "font-weight:bold;min-height:1.8em";
  let step = null, head = 0;

  const paint = () => {
    numbers.textContent = step === null ? "" : `${words[step].textContent}: ${words[step].title}`;
    words.forEach((word, t) => (word.style.outline = t === step ? "2px solid #009e73" : ""));
    buttons.forEach((button, h) => {
      button.setAttribute("aria-pressed", h === head);
      button.style.fontWeight = h === head ? "bold" : "normal";
    });
    source.forEach((word, i) => {
      const weight = step === null ? 0 : steps[step][head].get(i) || 0;
      const coverage = steps.slice(0, step ?? 0).reduce((sum, s) => sum + (s[0].get(i) || 0), 0);
      const bar = Math.round(4 * Math.min(coverage, 1.5));
      const green = `rgba(0, 158, 115, ${0.8 * Math.sqrt(weight)})`;
      word.style.backgroundColor = step === null ? resting[i] : green;
      word.style.boxShadow = bar ? `0 ${bar}px 0 #d55e00` : "";
    });
  };

  for (let h = 0; steps[0].length > 1 && h < steps[0].length; h++) {
    const button = controls.appendChild(document.createElement("button"));
    button.textContent = h ? `head ${h + 1}` : "head 1 (pointer)";
    button.style.marginRight = "6px";
    button.onclick = () => ((head = h), paint());
    buttons.push(button);
  }
  const how = "Point at a word, tap it, or use Tab and the arrow keys. ";
  controls.append(how + "Green is its attention, and red bars are the coverage so far.", numbers);
  words.forEach((word, t) => {
    word.tabIndex = 0;
    word.onmouseenter = word.onfocus = word.onclick = () => ((step = t), paint());
    word.onkeydown = event => words[t + { ArrowLeft: -1, ArrowRight: 1 }[event.key]]?.focus();
  });
  viewer.onmouseleave = () => ((step = null), paint());
  paint();
}
