"""Finding the action that broke a check. It stands apart from `review`, so that reading loads no check runner."""

from anchorwatch.review.bisecting import Bisection, Trial, bisect
from anchorwatch.review.states import Move, States
