import threading

import numpy as np

from condyle import right_of_way
from condyle.right_of_way import LONGEST_S, RightOfWay


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s


def test_other_work_waits_until_the_alert_has_left(monkeypatch):
    monkeypatch.setattr(right_of_way, "LONGEST_S", 600)
    way = RightOfWay(Clock())
    way.claim()
    (other := threading.Thread(target=way.give_way, daemon=True)).start()
    other.join(0.05)
    assert other.is_alive()
    way.release()
    other.join(60)
    assert not other.is_alive()


def test_a_radiograph_that_raises_no_alert_holds_nothing_for_long():
    way = RightOfWay(clock := Clock())
    way.claim()
    assert way.left_s() == LONGEST_S
    clock.now_s = LONGEST_S
    assert way.left_s() == 0


def test_a_stream_of_radiographs_leaves_half_of_the_time_to_the_rest():
    way, rng, held = RightOfWay(clock := Clock()), np.random.default_rng(0), []
    for tick in range(20_000):
        clock.now_s = tick / 1000
        way.claim()
        held.append(way.left_s() > 0)
        if rng.random() < 0.01:
            way.release()
    assert 0.45 < np.mean(held) < 0.52
