"""Each guard says whether its arguments are all plain CPU tensors that meet none of its obstacles."""

from torch_act._C import Obstacle, guard_against

_WATCHED = Obstacle.NOT_DENSE | Obstacle.WATCHED
# Our kernel may stand in for a user's code only where no tangent, transform or mode could tell the difference.
_NOTICED = _WATCHED | Obstacle.NO_FLOAT | Obstacle.DISPATCH_MODE | Obstacle.TRANSFORMED
_TRACKED = _NOTICED | Obstacle.NEEDS_GRAD | Obstacle.HIDES_GRAD
_NOT_OURS = _WATCHED | Obstacle.NO_FLOAT | Obstacle.NEEDS_STOCKS_GRAD

are_unwatched = guard_against(_WATCHED)
can_call_directly = guard_against(_NOT_OURS)
can_call_directly_if_narrow = guard_against(_NOT_OURS | Obstacle.FLOAT64)

# By whether our autograd may follow the call, and then by whether float64 is served.
CAN_STAND_IN = [[guard_against(each | Obstacle.FLOAT64), guard_against(each)] for each in (_TRACKED, _NOTICED)]
are_untracked, suit_our_autograd = CAN_STAND_IN[False][False], CAN_STAND_IN[True][False]
