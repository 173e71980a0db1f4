"""How much of a frame at 60 Hz the explorer takes to redraw. It also takes the manual's picture."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from timing import report, run_python, size

from dragsim.traits import TRAITS

FRAME = 1000 / 60  # milliseconds
ALL = f"methods={','.join(TRAITS)}"
SETTINGS = {
    "Figure 1": "",
    "SCAD, five methods": f"rule=scad&bags=10&{ALL}",
    "sharpest turns": f"rule=scad&rho=0.01&replace=false&bag_fraction=0.95&{ALL}",
    "widest axis": f"rule=scad&rho=0.01&bag_fraction=0.05&test_se=own&{ALL}",
}
# One move of the slider in each frame: the script's time, and the layout's.
SWEEP = """async (steps) => {
  const slider = document.getElementById("c");
  const times = [];
  for (let step = 0; step <= steps; step++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    slider.value = step / 25;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  return times;
}"""


def busy_time(session):
    """Return the processor time of the page's thread, in milliseconds: script, layout and paint."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return 1000 * next(one["value"] for one in metrics if one["name"] == "TaskDuration")


def main(picture=None):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        run_python("-m", "dragsim", "explore", "--no-open", "--quiet", cwd=folder)
        url = Path(folder, "dragsim-explore.html").as_uri()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        if picture:
            page = browser.new_page(viewport={"width": 1280, "height": 1412})
            page.goto(url)
            page.screenshot(path=picture)
            return
        for name, address in SETTINGS.items():
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(f"{url}#{address}")
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            before = busy_time(session)
            times = page.evaluate(SWEEP, size(150, 2))
            each = (busy_time(session) - before) / len(times)
            median, slow = np.quantile(times, [0.5, 0.95])
            clock = f"{slow:.1f} ms, and the median {median:.1f} ms, without painting"
            report(f"{name}: 95th percentile over a frame", slow / FRAME, at_most=1, detail=clock)
            report(f"{name}: mean processor time over a frame", each / FRAME, at_most=1)
            page.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
