"""What programs do, as far as their words tell. `table` is the one list of them, for judging and for foresight alike.

Nothing here decides what is looked at or listed. It widens the reach of what is kept, and it informs the excuses.
"""
