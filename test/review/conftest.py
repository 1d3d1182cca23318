from support.pages import chromium, visit  # noqa: F401
