"""What the app needs of `anchorwatch run`."""

from anchorwatch.session.events import Failed, Used
from anchorwatch.session.nights import Night, is_driving, load_night, night_folder, request_stop
