// Phones hide scroll bars, so a block that is too wide would look as if it ended at the edge.
// This marks each side that has more to show, and lets the keyboard reach the block.
addEventListener("DOMContentLoaded", () => {
  const blocks = "article :is(pre, .table-wrapper, .text_html, .formula, .picture)";
  for (const block of document.querySelectorAll(blocks)) {
    // The cue is drawn on a frame, because on the block itself it would scroll away.
    const frame = document.createElement("div");
    frame.className = "scroll-frame";
    block.replaceWith(frame);
    frame.append(block);

    const mark = () => {
      const hidden = block.scrollWidth - block.clientWidth;
      frame.classList.toggle("more-left", block.scrollLeft > 1);
      frame.classList.toggle("more-right", hidden - block.scrollLeft > 1);
      const attributes = { tabindex: "0", role: "group", "aria-label": "Scrolls sideways" };
      for (const [name, value] of Object.entries(attributes)) {
        if (hidden > 1) block.setAttribute(name, value);
        else block.removeAttribute(name);
      }
    };
    block.addEventListener("scroll", mark);
    // Sizes change when a fold opens, when the phone turns, and when a font or a figure arrives.
    const sizes = new ResizeObserver(mark);
    for (const part of [block, ...block.querySelectorAll("img, math")]) sizes.observe(part);
  }
});
