from dataclasses import replace

import numpy as np
import pytest

from condyle_models.errors import CondyleError
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant.judge import Judge
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.simulation import COMMON_DESIGN, draw_shoulder

NEW_DESIGN = replace(COMMON_DESIGN, gap_mm=5, collar_mm=0, holes=1, fin_length_mm=11, taper=0.6)


def films(design, seeds):
    return [draw_shoulder(np.random.default_rng(s), size_px=512, design=design) for s in seeds]


def test_a_new_maker_and_a_model_of_a_known_one_are_recognised(shelf, write_table, common_film):
    table = write_table(
        [("Acme", film) for film in films(NEW_DESIGN, range(20, 24))]
        + [("DePuy Drawn", film) for film in films(COMMON_DESIGN, range(30, 34))]
    )
    judge = Judge(shelf, ImplantOptions(enrolled=(table,)))

    new = judge.analyze(Radiograph.from_array(films(NEW_DESIGN, [6])[0])).finding
    known = judge.analyze(Radiograph.from_array(common_film)).finding

    assert (new.label, new.attributes["resembles"]) == (None, "Acme")
    assert known.label == "Depuy"
    assert known.attributes["similar"].startswith("DePuy Drawn (film ")
    assert "Doe" not in new.model_dump_json() + known.model_dump_json()


def test_a_film_without_an_implant_is_refused_by_its_number(shelf, write_table):
    table = write_table([("Acme", np.linspace(0, 1, 200 * 200).reshape(200, 200))])
    with pytest.raises(CondyleError, match=r"Acme \(film 1\): no stemmed implant"):
        Judge(shelf, ImplantOptions(enrolled=(table,)))
