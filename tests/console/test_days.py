"""Each role's day."""

import re
from datetime import timedelta

from playwright.sync_api import expect
from sqlalchemy import update

from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_knee, simulated_mr, simulated_shoulder
from condyle.store import outbox
from condyle.store.tables import Delivery, Result
from tests.support.programs import eventually
from tests.support.sites import rows, save, small_film


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def open_screen(open_page, service, room):
    link = service.http.post("/api/v1/tokens", json={"name": "screen", "room": room}).json()["link"]
    page = open_page()
    page.goto(link)
    expect(page.locator("#link")).to_have_text("Live")
    return page


def test_the_first_administrator_lets_a_colleague_in_by_keyboard(open_page, service):
    admin, colleague = open_page(), open_page()
    admin.goto(re.search(r"http\S+/welcome/\S+", service.log.read_text())[0])
    admin.get_by_label("Your name").fill("First")
    admin.get_by_label("password").fill("the first password")
    admin.keyboard.press("Enter")
    admin.get_by_role("link", name="People").click()
    admin.get_by_label("Name").fill("Second")
    press(admin, "Make a link")
    colleague.goto(admin.get_by_text("/welcome/").inner_text())
    colleague.get_by_label("password").fill("the second password")
    colleague.keyboard.press("Enter")
    press(colleague, "Sign out")
    colleague.wait_for_url("**/sign-in")
    colleague.goto("/quality")
    colleague.get_by_label("Name").press_sequentially("second")
    colleague.keyboard.press("Tab")
    colleague.keyboard.type("the second password\n")
    expect(colleague.get_by_role("heading", name="Quality")).to_be_visible()


def test_a_radiographer_sees_each_verdict_with_no_reload(open_page, service):
    page, study = open_screen(open_page, service, "ROOM1"), Examination("SIMULATED^Knee")
    page.evaluate("window.neverReloaded = true")
    press(page, "Sound off")
    expect(page.locator("#sound")).to_have_text("Sound on")
    service.send(simulated_knee(study, posterior_offset_mm=15))
    expect(page.locator("#verdict")).to_contain_text("Reject suggested")
    expect(page.locator("#advice")).to_contain_text("turn the leg")
    expect(page.locator("#patient")).to_have_text("SIMULATED, Knee")
    expect(page.locator("#side")).to_have_text("Right")
    eventually(lambda: page.locator("#exposure img").evaluate("image => image.naturalWidth"))
    press(page, "Not worth the dose")
    expect(page.locator("#decision [aria-pressed=true]")).to_have_text("Not worth the dose")
    assert service.results(study.study_uid)[0]["feedback"]["because"] == "dose"

    service.send(small_film(Examination("SIMULATED^Next")))
    expect(page.locator("#patient")).to_have_text("SIMULATED, Next")
    expect(page.locator("#verdict")).to_contain_text("No verdict")
    press(page, "Reject suggested")
    expect(page.locator("#earlier")).to_be_visible()
    study_id = service.results(study.study_uid)[0]["study_id"]
    service.http.post(f"/api/v1/studies/{study_id}/withdraw", json={"reason": "wrong patient"})
    expect(page.locator("#verdict")).to_contain_text("Withdrawn")
    assert page.evaluate("window.neverReloaded")


def test_a_screen_shows_a_lost_connection_catches_up_and_lets_a_verdict_lapse(open_page, service):
    page = open_screen(open_page, service, "ROOM2")
    service.send(small_film(Examination("SIMULATED^Before")), room="ROOM2")
    expect(page.locator("#patient")).to_have_text("SIMULATED, Before")
    page.context.set_offline(True)
    service.__exit__()
    expect(page.get_by_role("heading", name="Connection lost")).to_be_visible()
    expect(page.locator("#exposure")).to_be_hidden()
    service.__enter__()
    service.send(missed := small_film(Examination("SIMULATED^Meanwhile")), room="ROOM2")
    service.result_of(missed)
    page.context.set_offline(False)
    expect(page.locator("#patient")).to_have_text("SIMULATED, Meanwhile")

    # The screen's own clock jumps past the verdict's time, between two pulses.
    lapsed = """() => {
        const now = Date.now;
        Date.now = () => now() + 121_000;
        document.querySelector("#recent").click();
        Date.now = now;
        return document.querySelector("#exposure").hidden;
    }"""
    assert page.evaluate(lapsed)
    with service.site.database.write() as session:
        session.execute(update(Result).values(created_at=service.site.now() - timedelta(minutes=3)))
    page.reload()
    expect(page.get_by_role("heading", name="Ready for the next exposure")).to_be_visible()
    expect(page.locator("#recent li")).to_have_count(2)


def test_a_radiologist_scrolls_a_series_and_corrects_its_grade(open_page, service):
    page, study = open_page("radiologist"), Examination("SIMULATED^Ligament")
    service.send(*simulated_mr(study), room="MR1")
    with page.expect_navigation():
        page.get_by_role("link", name="Show new results").click()
    page.get_by_role("searchbox").fill("simulated lig")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.get_by_role("link", name="SIMULATED, Ligament").click()
    expect(page.locator(".headline")).to_have_text("TEST Suspected complete ACL tear")

    press(page, "slices")
    place, pixels = page.locator("output[name=place]"), "canvas => canvas.toDataURL()"
    expect(place).to_contain_text("/ 24")
    key_slice = int(place.inner_text().split()[0])
    page.keyboard.press("ArrowDown")
    expect(place).to_have_text(f"{key_slice + 1} / 24")
    plain = page.locator("canvas").evaluate(pixels)
    page.get_by_label("Width").fill("60")
    eventually(lambda: page.locator("canvas").evaluate(pixels) != plain)

    page.get_by_label("Note").press_sequentially("Some fibres are intact\n")
    press(page, "Partial tear")
    expect(page.locator("#feedback li")).to_have_text(
        [re.compile("Corrected: Partial tear.*Some fibres are intact.*the radiologist")]
    )
    page.goto("/worklist")
    expect(page.get_by_text("SIMULATED, Ligament")).to_have_count(0)


def test_an_administrator_replays_a_failed_delivery(open_page, service, pacs):
    page, study = open_page("admin"), Examination("SIMULATED^Implant")
    eventually(lambda: not rows(service.site, Delivery, state="pending"))
    pacs.refusing = True
    service.send(simulated_shoulder(study))
    eventually(lambda: len(rows(service.site, Delivery, state="pending")) == 2)
    with service.site.database.write() as session:  # Spares the wait for all but one refusal.
        session.execute(update(Delivery).values(refusals=outbox.MOST_REFUSALS))
    eventually(lambda: len(rows(service.site, Delivery, state="failed")) == 2)
    pacs.refusing = False

    page.reload()
    press(page, "Echo")
    expect(page.get_by_text("Answered in")).to_be_visible()
    page.get_by_role("link", name="Failed deliveries").click()
    for left in (2, 1):
        expect(page.get_by_role("button", name="Replay")).to_have_count(left)
        with page.expect_navigation():
            press(page, "Replay")
    expect(page.get_by_text("No failed deliveries")).to_be_visible()
    eventually(lambda: sum(one.StudyInstanceUID == study.study_uid for one in pacs.received) == 2)
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_text("Replay delivery")).to_have_count(2)


def test_anyone_can_try_an_image(open_page, service, tmp_path):
    page, study = open_page("radiographer"), Examination()
    page.get_by_role("link", name="Try an image").click()
    page.wait_for_url("**/try")
    page.set_input_files("#files", save(simulated_knee(study, 1), tmp_path / "<b>knee.dcm"))
    expect(page.locator(".tried")).to_contain_text("Accept")
    expect(page.locator(".tried small")).to_contain_text("<b>knee.dcm")
    assert service.results(study.study_uid) == []


def test_hostile_names_stay_text(open_page, service):
    name, room = "<marquee>\"'&amp;{{7*7}}</marquee>", '"><marquee>'
    page, study = open_page("admin"), Examination(name, description=name, patient_id=name)
    page.goto("/room")
    expect(page.locator("#link")).to_have_text("Live")
    service.send(film := simulated_shoulder(study), room=room)
    result = service.result_of(film)
    expect(page.locator("#patient")).to_have_text(name)
    cases = (f"/cases/{result['id']}", f"/admin/studies/{result['study_id']}")
    for path in ("/room", "/worklist", "/admin/studies", *cases):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(name)
        expect(page.locator("marquee")).to_have_count(0)
