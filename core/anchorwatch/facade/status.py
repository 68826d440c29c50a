"""All that `status` reads of most stores. It is run often, so nothing here may load what records or repairs."""

from anchorwatch.ledger.claims.contradictions import contradictions
from anchorwatch.ledger.ledger import Ledger
from anchorwatch.monitor.alerts.launching import ensure_monitor
from anchorwatch.monitor.attention import Activity, Attention, Entry, Marks, span, survey
from anchorwatch.monitor.attention.surveying import recording_problem
from anchorwatch.recovery.lost_work import LostWork, how_much_is_back, lost_work, to_restore
from anchorwatch.review.net_change import Proof, changed_files
from anchorwatch.session.run.nights import is_driving
from anchorwatch.session.steering import held_calls, pause_of
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.size import usage
from anchorwatch.workspace.processes import is_alive
