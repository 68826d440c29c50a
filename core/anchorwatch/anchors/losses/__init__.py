"""Lost work, in three steps. A later step cannot undo an earlier one.

1. Keep. The workspace keeps its own files; `reach` holds the others that a command's words point at.
2. List. `removals` and `history` find, from the disk and git alone, what is now nowhere: `survival` says where to look.
3. Judge. `excuses` decides which removals are quiet, by `ownership`, `reading` and the prompts.

`judging` takes a scene, real or foreseen, through steps 2 and 3, and `anchors.loss_watch` makes one around each call.
"""
