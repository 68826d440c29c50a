"""The monitor's process: `python -m anchorwatch.monitor.alerts HOME CONFIG`."""

import logging
import sys
from pathlib import Path

from anchorwatch.model.settings.config_file import ConfigFile
from anchorwatch.monitor.alerts.monitor import run
from anchorwatch.store.sessions import Store

logging.basicConfig(format="%(asctime)s %(message)s")
store = Store(sys.argv[1])
store.config = ConfigFile(Path(sys.argv[2]))  # The platform's folders keep it apart from the home.
run(store)
