"""Which session needs the operator, why, and what is new since they last looked."""

from anchorwatch.monitor.attention.assessing import Activity, Attention, assess, sort_key, span
from anchorwatch.monitor.attention.marks import Mark, Marks, News, news_since
from anchorwatch.monitor.attention.surveying import Entry, survey

__all__ = [
    "Activity",
    "Attention",
    "Entry",
    "Mark",
    "Marks",
    "News",
    "assess",
    "news_since",
    "sort_key",
    "span",
    "survey",
]
