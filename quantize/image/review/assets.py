"""The review page's style sheet and its script. Flipping is done by the style sheet, so it works without scripts."""

STYLE = """
:root {
  color-scheme: light dark;
  --paper: light-dark(#fff, #16181c);
  --line: light-dark(#d5d9de, #3a3f47);
  --faint: light-dark(#59626d, #a0a8b3);
  --alarm: light-dark(#b3261e, #ff8a80);
  --caution: light-dark(#8a5a00, #f0c060);
}
body { margin: 0; background: var(--paper); font: 15px/1.45 system-ui, sans-serif; }
header, nav, main { box-sizing: border-box; max-width: 1120px; margin: 0 auto; padding: 0 16px; }
h1 { margin: 20px 0 4px; font-size: 24px; }
h2 { margin: 24px 0 8px; font-size: 18px; }
h3 { margin: 0 0 8px; font-size: 15px; }
h3, td { overflow-wrap: anywhere; }
header p, dt, th { color: var(--faint); font-weight: normal; }
dl, dd, figure { margin: 0; }
dd, td { font-variant-numeric: tabular-nums; }
.poor { color: var(--alarm); font-weight: 600; }
.fair { color: var(--caution); font-weight: 600; }

.totals { display: flex; flex-wrap: wrap; gap: 8px 36px; margin: 14px 0; }
.totals dd { font-size: 20px; }
nav {
  position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: 4px 24px; padding-block: 10px;
  background: var(--paper); border-bottom: 1px solid var(--line);
}
label { cursor: pointer; user-select: none; }

/* The browser lays out and decodes only the articles that are near the screen. */
article {
  display: flex; flex-wrap: wrap; gap: 12px 24px; padding: 16px 4px; border-bottom: 1px solid var(--line);
  content-visibility: auto; contain-intrinsic-size: auto 344px;
}
.about { flex: 1 1 260px; min-width: 0; }
.about dl div { display: flex; gap: 8px; }
.about dt { flex: 0 0 7em; }
.whole { position: relative; width: fit-content; margin-top: 10px; outline: 1px solid var(--line); }
.whole span { position: absolute; outline: 2px solid #e5007d; }
img { display: block; background: repeating-conic-gradient(#fff 0 25%, #eee 0 50%) 0 0 / 16px 16px; }
#dark:checked ~ main img { background: #000; }

.pair { position: relative; display: flex; flex: 0 1 648px; gap: 8px; align-self: start; }
.pair input { position: absolute; width: 100%; height: 100%; margin: 0; opacity: 0; cursor: pointer; }
.pair:has(:focus-visible) { outline: 2px solid Highlight; outline-offset: 2px; }
.pair figure { flex: 1 1 0; min-width: 0; outline: 1px solid var(--line); }
.pair img { width: 100%; height: auto; max-height: 320px; object-fit: contain; image-rendering: pixelated; }
figcaption { padding: 1px 8px; color: #fff; background: #59626d; }
.after figcaption { background: #0b5cc4; }
/* A pair is swapped if exactly one of its own switch and the page's is on. */
.pair input:checked ~ .before, #flip:checked ~ main .pair .before { order: 1; }
#flip:checked ~ main .pair input:checked ~ .before { order: 0; }

/* The page's switches come before `main`, so that selectors can reach it. Their labels stand for them. */
body > input { position: fixed; top: 0; opacity: 0; }
nav label { padding: 2px 12px; border: 1px solid var(--line); border-radius: 6px; }
#flip:checked ~ nav [for=flip], #dark:checked ~ nav [for=dark] { color: #fff; background: #0b5cc4; }
#flip:focus-visible ~ nav [for=flip], #dark:focus-visible ~ nav [for=dark] { outline: 2px solid Highlight; }

table { width: 100%; margin-bottom: 24px; border-collapse: collapse; }
th, td { padding: 3px 16px 3px 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
"""

SCRIPT = """
addEventListener("keydown", (event) => {
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key.toLowerCase() === "f" && !isShortcut) document.getElementById("flip").click();
});
"""
