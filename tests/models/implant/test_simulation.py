import numpy as np

from condyle_models.implant.simulation import draw_implant, draw_shoulder


def test_a_seed_gives_one_film():
    first, again, other = (draw_shoulder(np.random.default_rng(s), size_px=200) for s in (1, 1, 2))
    assert (first.shape, first.dtype) == ((200, 200), np.float32)
    assert 0 <= first.min() < first.max() <= 1
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_landmarks_are_where_the_metal_is():
    film = np.full((600, 500), 0.2, np.float32)
    drawn = draw_implant(np.random.default_rng(3), film, opacity=1)
    x, y = np.round(drawn.head_px).astype(int)
    assert drawn.head_mask[y, x] == 1
    assert drawn.film[y, x] > 0.99
    rows, columns = np.nonzero(drawn.stem_mask)
    assert np.hypot(columns - drawn.tip_px[0], rows - drawn.tip_px[1]).min() < 2
    assert film.max() == np.float32(0.2)
