"""What must hold of a page in a browser, at any width and in either colour scheme."""

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}

# Names whose words lie on two lines, and whatever is drawn beyond the screen.
FAULTS = """() => {
  const faults = [], range = document.createRange(), width = document.documentElement.clientWidth;
  for (const name of document.querySelectorAll("bdi")) {
    if (!name.checkVisibility()) continue;
    for (const node of name.childNodes) for (const word of node.data?.matchAll(/\\p{L}+/gu) ?? []) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const tops = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (tops.size > 1) faults.push(`broken: ${word[0]}`);
    }
  }
  for (const part of document.querySelectorAll("svg text, table, button, select, input, img")) {
    const { left, right } = part.getBoundingClientRect();
    const isOutside = left < 0 || right > width + 1;
    if (isOutside && part.checkVisibility()) faults.push(part.outerHTML.slice(0, 150));
  }
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  return faults.slice(0, 3);
}"""
BRIGHTNESS = """() => [document.documentElement, document.body]
  .map((part) => getComputedStyle(part).backgroundColor)
  .filter((colour) => !colour.startsWith("rgba"))
  .concat(getComputedStyle(document.body).color)
  .map((colour) => +colour.match(/\\d+/)[0])"""


def assert_well_laid_out(page):
    """Leave the page as wide as it was."""
    size = page.viewport_size
    for viewport, scheme, sign in ((DESKTOP, "light", 1), (PHONE, "dark", -1)):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        paper, *_, ink = page.evaluate(BRIGHTNESS)
        assert sign * (paper - ink) > 200
        faults = page.evaluate(FAULTS)
        assert not faults, (viewport, faults)
    page.set_viewport_size(size)
