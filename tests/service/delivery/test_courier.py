from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from pydicom import uid
from pynetdicom import AE, evt

from condyle.cli.showcase import free_port
from condyle.delivery.courier import Round
from condyle.store import outbox, studies
from condyle.store.tables import Delivery, DeliveryState, Study
from tests.support.sites import finding, open_site, pacs_at, record, rows, small_film

BOTH = (uid.Comprehensive3DSRStorage, uid.SecondaryCaptureImageStorage)


class Trial:
    """One report, a courier whose clock the test moves, and a PACS that answers as scripted."""

    def __init__(self, folder):
        self.time, self.port = datetime.now(UTC), free_port()
        site = open_site(folder, destinations=[pacs_at(self.port)])
        self.site = replace(site, now=lambda: self.time)
        self.round = Round(self.site, site.settings.destinations[0])
        self.pacs, self.seen = AE("PACS"), []
        record(self.site, small_film(), finding("implant", "Depuy"))

    def start_pacs(self, *answers, classes=BOTH):
        script = iter(answers)

        def on_store(event):
            self.seen.append(event.request.AffectedSOPInstanceUID)
            answer = next(script, 0)
            return event.assoc.abort() if answer == "abort" else answer

        for sop_class in classes:
            self.pacs.add_supported_context(sop_class)
        handlers = [(evt.EVT_C_STORE, on_store)]
        self.pacs.start_server(("127.0.0.1", self.port), block=False, evt_handlers=handlers)

    def states_after(self, rounds, apart=timedelta(minutes=1)):
        for _ in range(rounds):
            self.time += apart
            self.round()
        return [delivery.state for delivery in rows(self.site, Delivery)]


@pytest.fixture
def trial(tmp_path):
    trial = Trial(tmp_path)
    yield trial
    trial.pacs.shutdown()


@pytest.mark.parametrize("answer", [0xA700, 0xC000, "abort"])
def test_a_failure_is_retried_under_the_same_uid(trial, answer):
    trial.start_pacs(answer)
    assert trial.states_after(1)[0] is DeliveryState.PENDING
    assert trial.states_after(2) == [DeliveryState.DELIVERED] * 2
    assert (len(trial.seen), len(set(trial.seen))) == (3, 2)


def test_a_warning_is_a_delivery(trial):
    trial.start_pacs(0xB000, 0xB007)
    assert trial.states_after(2) == [DeliveryState.DELIVERED] * 2
    assert len(trial.seen) == 2


def test_a_pacs_that_is_down_for_a_day_is_waited_for(trial):
    assert trial.states_after(24, apart=timedelta(hours=1)) == [DeliveryState.PENDING] * 2
    assert trial.round() == outbox.LONGEST_BACK_OFF.total_seconds()
    trial.start_pacs()
    assert trial.states_after(1) == [DeliveryState.DELIVERED] * 2


def test_a_pacs_that_takes_no_sr_still_gets_the_key_image(trial):
    trial.start_pacs(classes=BOTH[1:])
    states = trial.states_after(outbox.MOST_REFUSALS)
    assert states == [DeliveryState.FAILED, DeliveryState.DELIVERED]
    assert "does not accept Comprehensive 3D SR" in rows(trial.site, Delivery)[0].error

    trial.pacs.shutdown()
    trial.start_pacs()
    with trial.site.database.write() as session:
        outbox.replay(session.get(Delivery, 1), trial.time)
    assert trial.states_after(1) == [DeliveryState.DELIVERED] * 2


def test_a_held_study_sends_nothing_until_it_is_released(trial):
    trial.start_pacs()
    with trial.site.database.write() as session:
        studies.hold(session.get(Study, 1), "in doubt")
    assert trial.states_after(1) == [DeliveryState.PENDING] * 2
    with trial.site.database.write() as session:
        studies.release(session.get(Study, 1))
    assert trial.states_after(1) == [DeliveryState.DELIVERED] * 2
