"""Lost work: whose content an action destroyed, and whether it is anywhere else.

`effects` says what a command's words mean for files, and `reach` copies those that nothing follows. `rules` and
`history` judge a list of changes and a pair of ref listings, which may be real or foreseen. `anchors.loss_watch` runs
them around each call.
"""
