from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from prometheus_client import CollectorRegistry

from condyle.drift import ALERT_ABOVE
from condyle.gauges import Gauges
from condyle.modality.exposure import Examination, expose
from condyle.store.feedback import Feedback
from condyle_models.analyzer import Analyzer
from condyle_models.imaging.files import read_picture
from condyle_models.imaging.traits import Traits
from condyle_models.runtime.shelf import Shelf
from condyle_workers.job import run_job
from tests.support.programs import program, run
from tests.support.sites import finding, receive, record, small_film

ALERTS = Path(__file__).parents[2] / "deploy/prometheus/alerts.yml"


def weeks_ago(site, weeks):
    return replace(site, now=lambda: site.now() - timedelta(weeks=weeks))


def drift(site):
    registry = CollectorRegistry()
    registry.register(Gauges(site))
    (family,) = (family for family in registry.collect() if family.name == "condyle_drift")
    return {(s.labels["scanner"], s.labels["signal"]): s.value for s in family.samples}


def assert_alerts(values, scanners, folder):
    """Prometheus itself evaluates the shipped rule on what was scraped."""
    series = [
        {"series": f'condyle_drift{{scanner="{scanner}",signal="{signal}"}}', "values": f"{v}x70"}
        for (scanner, signal), v in values.items()
    ]
    firing = {
        "expr": 'count by (scanner) (ALERTS{alertname="CondyleDrift",alertstate="firing"})',
        "eval_time": "65m",
        "exp_samples": [{"labels": f'{{scanner="{one}"}}', "value": 1} for one in scanners],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    (folder / "test.yml").write_text(yaml.dump({"rule_files": [str(ALERTS)], "tests": [test]}))
    verdict = run(program("promtool", "prometheus"), "test", "rules", folder / "test.yml")
    assert verdict.returncode == 0, (verdict.stdout + verdict.stderr, values)


def test_a_change_of_scanner_raises_the_alert_and_ordinary_traffic_does_not(site, shared, tmp_path):
    files = sorted((shared / "shoulder-implants").rglob("*.jpg"))
    films = iter(np.random.default_rng(0).permutation(files))
    analyzer, job_ids = Analyzer(Shelf.open()), count(1)

    def send(site, scanner, number, process=lambda pixels: pixels):
        for _ in range(number):
            film = expose(process(read_picture(next(films)) / np.float32(255)), Examination())
            film.Manufacturer = scanner
            receive(site, film)
            run_job(site, analyzer, next(job_ids))

    def enhanced(pixels):
        return pixels**1.5 + 3 * (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.5))

    send(weeks_ago(site, 2), "Old", 50)
    send(site, "Old", 25)
    assert ("Old", "grain") in drift(site)
    assert_alerts(drift(site), [], tmp_path)
    send(site, "New", 25, enhanced)
    assert_alerts(drift(site), ["New"], tmp_path)


def test_verdicts_and_falling_agreement_drift_apart_from_the_input(new_site):
    site, rng = new_site(), np.random.default_rng(0)

    def week(site, scanner, label, truth):
        for _ in range(20):
            found, traits = finding("implant", label), Traits(*rng.normal(size=3))
            result = record(site, small_film(Manufacturer=scanner), found, traits=traits)
            with site.database.write() as session:
                said = {"actor": "a", "role": "admin", "reply": "graded", "label": truth}
                session.add(Feedback(result_id=result.id, at=site.now(), **said))

    week(weeks_ago(site, 1.5), "A", "Depuy", "Depuy")
    week(site, "A", "Depuy", "Zimmer")
    week(site, "B", None, "Zimmer")
    drifted = {key for key, value in drift(site).items() if value > ALERT_ABOVE}
    assert drifted == {("A", "agreement"), ("B", "verdict Depuy"), ("B", "no verdict")}


@pytest.mark.parametrize("page", [ALERTS, ALERTS.parents[2] / "docs/monitoring.md"])
def test_the_console_and_the_rule_agree_on_the_limit(page):
    assert any(f"{text} {ALERT_ABOVE}" in page.read_text() for text in ("_drift) >", "fires above"))
