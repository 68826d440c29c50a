"""A session's net change, and who wrote each line of it."""

from anchorwatch.review.authorship import Author, authors_of_added, authors_of_removed
from anchorwatch.review.net_change import (
    NetChange,
    Omitted,
    Period,
    Proof,
    Since,
    damage_in,
    net_change,
    periods_of,
)
from anchorwatch.review.patches import FileDiff, file_diffs, patch_of
