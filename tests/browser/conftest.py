import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.visitor import Visitor
from tests.shared import unavailable

# Chromium would otherwise call its maker's services.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
# Each window would start two more renderers that no test looks at. The flag replaces Playwright's
# own list of features, so those that matter here come first.
_UNUSED = (
    "HttpsUpgrades,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,"
    "LensOverlay,PaintHolding,DestroyProfileOnBrowserClose,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"
)
LEAN = ["--disable-gpu", f"--disable-features={_UNUSED}"]
PATIENCE = 90_000  # milliseconds; it only ends a test that would hang


# Not for the session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or unavailable("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET + LEAN)


@pytest.fixture
def visit(browser, deployment):
    """Opens a service in a fresh profile. Every visit must stay at home, and log no error.

    It asks for `deployment` so that pages close first: one that outlives its server logs errors.
    """
    visitors = []

    def open_service(service, route="/"):
        permissions = ["clipboard-read", "clipboard-write"]
        context = browser.new_context(permissions=permissions, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE)
        visitors.append(Visitor(context.new_page(), service.url))
        visitors[-1].go(route)
        return visitors[-1]

    yield open_service
    for visitor in visitors:
        visitor.page.context.close()
        visitor.check_conduct()
