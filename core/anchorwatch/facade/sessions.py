"""Reading sessions: the store, timelines, diffs and settings."""

from anchorwatch.analysis.secrets import mask
from anchorwatch.settings.alerts import AlertSettings
from anchorwatch.settings.schema import Settings
from anchorwatch.store.codec import dumps
from anchorwatch.store.contents import Contents
from anchorwatch.store.diffs import diff_bytes, diff_of, stored_content, why_not_stored
from anchorwatch.store.foreign import UNKNOWN, ForeignFolder, is_folder, open_folder
from anchorwatch.store.index import Progress
from anchorwatch.store.index_writer import by_severity
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.timeline import FileRecord, Row, Timeline
from anchorwatch.workspace.paths import record_path
