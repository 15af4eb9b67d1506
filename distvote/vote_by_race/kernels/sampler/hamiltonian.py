"""The Hamiltonian half of an iteration: every effect, and the districts' covariance, at once.

Pólya-Gamma weights overstate what is known of groups that vote nearly all one way, so Gibbs
steps alone move them slowly. This step uses the true likelihood. In its `coordinates` the position
is nearly standard normal. That part of the motion is an exact rotation (split HMC, Shahbaba et al.
2014), and only the remainder limits the step size, so a few gradients cross the whole posterior.
"""

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats
from distvote.vote_by_race.kernels.sampler.arrays import Model, State, Tuning
from distvote.vote_by_race.kernels.sampler.coordinates import (
    move_to,
    parts_of,
    position_of,
    position_size,
    remainder,
    whiten,
)

_MAX_STEPS = 64  # Even, like every trajectory's steps, so that the kicks read the same backwards.
_SHORTEST_TURN, _LONGEST_TURN = 1.7, 2.6  # Radians. A quarter turn gives an independent draw.
# Unequal kicks keep the energy's error small, so a step can be longer. Two steps here make one of
# Blanes, Casas and Sanz-Serna's (2014), which has a kick of 0.21178 of its length at each end.
_EVEN_KICK = 4 * 0.21178
_ODD_KICK = 2 - _EVEN_KICK


@kernel
def _motion(model: Model, tuning: Tuning, step: float) -> Floats:
    """Each coordinate's angle per step, with its cosine and sine: (3, coordinate)."""
    motion = np.empty((3, position_size(model)))
    motion[0], motion[1], motion[2] = step, np.cos(step), np.sin(step)
    # Not a comprehension: numba then takes the writes through these views for dead code.
    angle = parts_of(model, motion[0])
    cosine, sine = parts_of(model, motion[1]), parts_of(model, motion[2])
    for term in range(model.terms):
        turn = angle.scale[term] = step * tuning.scale_frequency[term]
        cosine.scale[term], sine.scale[term] = np.cos(turn), np.sin(turn)
        turn = angle.direction[term] = step * tuning.direction_frequency[term]
        cosine.direction[term], sine.direction[term] = np.cos(turn), np.sin(turn)
    return motion


@vector_kernel
def _kick(momentum: Floats, gradient: Floats, angle: Floats, share: float) -> None:
    for at in range(len(momentum)):
        momentum[at] += share * angle[at] * gradient[at]


@vector_kernel
def _rotate(position: Floats, momentum: Floats, cosine: Floats, sine: Floats) -> None:
    for at in range(len(position)):
        old = position[at]
        position[at] = cosine[at] * old + sine[at] * momentum[at]
        momentum[at] = cosine[at] * momentum[at] - sine[at] * old


@kernel
def hamiltonian_step(
    model: Model, state: State, tuning: Tuning, standardized: Floats, rng: np.random.Generator
) -> tuple[float, int]:
    """One trajectory from `state`. Returns its acceptance probability and its steps."""
    whitening = whiten(model, state, tuning)
    position = position_of(model, state, tuning, whitening, standardized)
    momentum, gradient = np.empty(len(position)), np.zeros(len(position))
    for at in range(len(momentum)):
        momentum[at] = rng.standard_normal()
    turn = _SHORTEST_TURN + (_LONGEST_TURN - _SHORTEST_TURN) * rng.random()
    steps = 2 * int(np.ceil(turn / tuning.step_size[0] / 2))
    motion = _motion(model, tuning, turn / steps)
    steps = min(steps, _MAX_STEPS)

    where, slope = parts_of(model, position), parts_of(model, gradient)
    log_ratio = (np.dot(position, position) + np.dot(momentum, momentum)) / 2
    for step in range(steps + 1):
        at_an_end = step == 0 or step == steps
        value = remainder(model, tuning, whitening, where, slope, at_an_end)
        kick = _ODD_KICK if step % 2 else _EVEN_KICK
        _kick(momentum, gradient, motion[0], kick / 2 if at_an_end else kick)
        if at_an_end:
            log_ratio += value if step else -value
        if step < steps:
            _rotate(position, momentum, motion[1], motion[2])
    log_ratio -= (np.dot(position, position) + np.dot(momentum, momentum)) / 2
    acceptance = np.exp(min(log_ratio, 0.0)) if np.isfinite(log_ratio) else 0.0
    if rng.random() < acceptance:
        move_to(model, state, tuning, whitening, where)
    return acceptance, steps
