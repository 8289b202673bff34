"""Publishes a page, as examples/publisher.cpp does."""

import sealbus

with sealbus.Client("keys/fetcher.key") as bus:
    bus.publish("docs.page", "Prices rose.", source="https://example.com/news")
