"""A session written up for people who were not watching."""
