"""The events that the demo's scripted host sends, beyond those of the public API."""

from anchorwatch.session.events import Failed, Used
