"""What the app needs of `anchorwatch run`."""

from anchorwatch.session.run.nights import Night, is_driving, load_night, night_folder, request_stop
