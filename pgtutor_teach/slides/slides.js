// Cut each topic into slides that fit, then present them. The cutting is done here because only
// the browser knows how much room a text takes in the fonts of this computer.
const WIDTH = 1192, GAP = 20;
const FIGURE_SCALE = { least: 1.4, most: 2.2 }; // A notebook's figures are labelled for a desk.
const all = (root, selector) => [...root.querySelectorAll(selector)];
const is = (block, kind) => block.classList.contains(kind);
const tooWide = (element) => element.scrollWidth > element.clientWidth + 1;

// Move the second half of a block into a new block, at a row, a line or a word.
function halve(block) {
  const range = new Range(), rows = all(block, "tbody tr"), rest = block.cloneNode(false);
  if (rows.length > 1) range.setStartBefore(rows[Math.ceil(rows.length / 2)]);
  else {
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT), places = [];
    for (let node; (node = walker.nextNode()); ) {
      if (node.parentElement.closest("aside, math")) continue;
      for (const gap of node.data.matchAll(/\s/g)) places.push([node, gap.index + 1, gap[0]]);
    }
    const lines = block.querySelector("pre") ? places.filter((place) => place[2] === "\n") : [];
    const choices = lines.length > 3 ? lines : places;
    if (choices.length < 4) return null;
    range.setStart(...choices[(choices.length - 1) >> 1]);
  }
  range.setEndBefore(block.lastChild); // The notes stay with the first half.
  rest.append(range.extractContents(), document.createElement("aside"));
  if (rows.length > 1) rest.querySelector("table").prepend(block.querySelector("thead")?.cloneNode(true) ?? "");
  block.after(rest);
  return rest;
}

// Move a table's later columns into a new block. Both keep the column that names the rows.
function halveColumns(block) {
  const columns = block.querySelector("tr")?.cells.length ?? 0, middle = Math.ceil(columns / 2);
  if (columns < 3) return null;
  const rest = block.cloneNode(true);
  all(block, `tr > :nth-child(n + ${middle + 1})`).forEach((cell) => cell.remove());
  all(rest, `tr > :nth-child(n + 2):nth-child(-n + ${middle})`).forEach((cell) => cell.remove());
  block.after(rest);
  return rest;
}

// A figure that is too tall to read is shown whole, and then enlarged in parts that overlap.
function details(block, width, image, room) {
  const screens = (width * image.naturalHeight) / image.naturalWidth / room;
  const count = screens > 1.3 ? Math.ceil(screens * 1.05) : 0;
  return Array.from({ length: count }, (_, index) => {
    const part = block.cloneNode(true);
    part.classList.add("detail");
    part.style.cssText += `width: ${width}px; --part: ${(100 * index) / (count - 1)}%`;
    return part;
  });
}

// Return the block, or its parts, each small enough for a slide and with the height it needs.
function fit(block, room) {
  const image = block.querySelector("img");
  if (image?.naturalWidth && !block.innerText.trim()) {
    const width = Number(image.getAttribute("width")) || image.naturalWidth;
    const height = (scale) => Math.min(room, (Math.min(width * scale, WIDTH) * image.naturalHeight) / image.naturalWidth);
    block.classList.add("figure");
    for (const [name, scale] of Object.entries(FIGURE_SCALE)) block.style.setProperty(`--${name}`, `${height(scale)}px`);
    const parts = details(block, Math.min(width * FIGURE_SCALE.least, WIDTH), image, room);
    return [block, ...parts].map((own) => ({ block: own, height: height(FIGURE_SCALE.least) }));
  }
  if (tooWide(block)) all(block, "math[display=block]").forEach((math) => math.classList.add("narrow"));
  const longLines = all(block, "pre").some((pre) => /.{81}/.test(pre.textContent));
  const tall = () => block.offsetHeight > room;
  if (longLines || tooWide(block) || tall()) block.classList.add("narrow");
  const rest = (tooWide(block) && halveColumns(block)) || (tall() && halve(block));
  return rest ? [...fit(block, room), ...fit(rest, room)] : [{ block, height: block.offsetHeight }];
}

// A text belongs with what it introduces, and an output with its code and with what is said of it.
function costOfBreak(before, after) {
  if (is(after, "asked") || is(before, "asked")) return 1.5;
  if (is(before, "text")) return !is(after, "text") ? (is(after, "exhibit") ? 1.5 : 0.5) : after.querySelector("li") ? 0.6 : 0;
  if (is(before, "code")) return is(after, "output") ? 0.8 : 0.1;
  return is(after, "text") ? 0.6 : 0;
}

// Choose the breaks that give few slides, evenly filled, as TeX does for the lines of a paragraph.
function paginate(topic) {
  const body = topic.querySelector(".body"), room = body.clientHeight;
  const items = [...body.children].flatMap((block) => fit(block, room));
  const best = [{ cost: 0, pages: [] }];
  for (let end = 1; end <= items.length; end++) {
    for (let start = end - 1, used = -GAP; start >= 0; start--) {
      used += items[start].height + GAP;
      if (used > room && start < end - 1) break;
      const cut = start ? costOfBreak(items[start - 1].block, items[start].block) : 0;
      const cost = best[start].cost + 0.4 + cut + 2 * (0.8 - used / room) ** 2;
      if (!(best[end]?.cost <= cost)) best[end] = { cost, pages: [...best[start].pages, items.slice(start, end)] };
    }
  }
  body.replaceChildren();
  const slides = best.at(-1).pages.map((page) => {
    const slide = topic.cloneNode(true);
    slide.querySelector(".body").append(...page.map((item) => item.block));
    return slide;
  });
  if (slides.length) topic.replaceWith(...slides);
  for (const own of slides.map((slide) => slide.querySelector(".body"))) {
    own.classList.add("roomy"); // Larger type, wherever there is room for it.
    if (own.scrollHeight > room || tooWide(own) || own.querySelector("img")) own.classList.remove("roomy");
  }
}

function present(slides) {
  const notes = document.getElementById("notes"), keys = document.getElementById("keys");
  let current = 0, second = null;

  function show(index) {
    slides[current].classList.remove("current");
    current = Math.max(0, Math.min(slides.length - 1, index));
    slides[current].classList.add("current");
    history.replaceState(null, "", `#${current + 1}`);
    const texts = new Set(all(slides[current], "aside").map((aside) => aside.innerHTML));
    notes.innerHTML = [...texts].join("") || "<p>This slide has no notes.</p>";
    if (second && !second.closed) second.document.body.innerHTML = `<h3>Slide ${current + 1}</h3>${notes.innerHTML}`;
    keys.hidden = current > 0 || !notes.hidden;
    const height = innerHeight - notes.offsetHeight - keys.offsetHeight;
    document.body.style.cssText = `--scale: ${Math.min(innerWidth / 1280, height / 720)}; --middle: ${height / 2}px`;
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const steps = {
      arrowright: 1, arrowdown: 1, pagedown: 1, " ": event.shiftKey ? -1 : 1, end: Infinity,
      arrowleft: -1, arrowup: -1, pageup: -1, home: -Infinity,
    };
    if (key in steps) event.preventDefault();
    if (key === "n") notes.hidden = !notes.hidden;
    if (key === "f") document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
    if (key === "a") slides[current].classList.toggle("revealed");
    if (key === "s" && (second = open("", "notes", "width=700,height=600"))) {
      second.document.body.style.cssText = "font: 22px/1.4 sans-serif; margin: 1em";
      second.onkeydown = onKey;
    }
    show(current + (steps[key] ?? 0));
  }

  slides.forEach((slide, index) => {
    slide.querySelector("footer").textContent = `${document.title}  ·  ${index + 1} / ${slides.length}`;
  });
  onkeydown = onKey;
  onclick = (event) => {
    if (!notes.contains(event.target) && getSelection().isCollapsed) show(current + (event.clientX < innerWidth / 5 ? -1 : 1));
  };
  onresize = () => show(current);
  onhashchange = () => show((parseInt(location.hash.slice(1)) || 1) - 1);
  document.body.classList.add("ready");
  onhashchange();
}

onload = () => {
  all(document, "section").forEach(paginate);
  present(all(document, "section"));
};
