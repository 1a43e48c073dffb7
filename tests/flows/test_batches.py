"""Steps gathered into batches give what they would one by one, whichever stages they name."""

import random

import pytest

from tablesurvey.flows.batches import Batch, Call, order_batches, place_of
from tablesurvey.flows.cache import Keyed
from tablesurvey.flows.executor import STAGES, Step


def add(*numbers):
    return sum(numbers)


@pytest.mark.parametrize("seed", range(20))
def test_every_result_reaches_the_steps_that_need_it(seed):
    draw = random.Random(seed)
    batches, homes, expected, results = [], [], [], {}
    # The first batches are started before the wiring goes on, as the reading of the source is.
    for n_steps in (4, 30):
        gathered = {}
        for number in range(len(homes), len(homes) + n_steps):
            needs = draw.sample(range(number), min(number, draw.randrange(3)))
            step = Step(draw.choice(STAGES), add, "auto")
            place = place_of(step, (homes[need].place for need in needs))
            homes.append(gathered.setdefault(place, Batch(place)))
            homes[-1].calls.append(Call(number, step, (Keyed("", number), *needs), ()))
            expected.append(number + sum(expected[need] for need in needs))
        batches += gathered.values()
        for batch, nearest in order_batches(batches):
            if batch not in results:
                batch.is_sealed = True
                results[batch] = batch.run(
                    [results[b] for b in nearest], lambda call, given: call.answer(None, given)
                )
    assert [results[home].values[number].value for number, home in enumerate(homes)] == expected
