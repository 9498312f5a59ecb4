import re
from datetime import timedelta

import pytest

from condyle.api import links
from condyle.store.accounts import User
from tests.support.commands import invoke
from tests.support.sites import rows

PASSWORD = "a long enough password"


def join(api, name="Reader", role="radiologist"):
    browser, link = api.client(), api.post("/users", name=name, role=role).json()["link"]
    browser.post(link, json={"password": PASSWORD}).raise_for_status()
    return browser


def sign_in(browser, name="Reader", password=PASSWORD, **headers):
    return browser.post("/sign-in", json={"name": name, "password": password}, headers=headers)


def signed_in(browser):
    return browser.get("/api/v1/rooms").status_code == 200


def csrf(browser):
    return {"X-CSRF-Token": re.search('"csrf" content="(.*?)"', browser.get("/try").text)[1]}


def test_the_first_start_prints_a_link_that_works_once(api, capsys):
    with api.client() as browser:
        link = capsys.readouterr().out.split()[-1]
        assert browser.get(link).status_code == 200
        short = browser.post(link, json={"name": "Root", "password": "hunter2"})
        assert short.status_code == 422
        assert "12 characters" in short.text
        assert "hunter2" not in short.text
        browser.post(link, json={"name": "Root", "password": PASSWORD}).raise_for_status()
        assert browser.get("/api/v1/users").json()[0]["role"] == "admin"
        assert browser.post(link, json={"name": "Next", "password": PASSWORD}).status_code == 410
    with api.client():
        assert capsys.readouterr().out == ""
    assert rows(api.site, User)[0].password_hash.startswith("$argon2id$")


def test_a_link_expires(api):
    link = links.sign_in_link(api.site, "demo", "admin")
    api.clock.ahead = links.LIFETIME
    assert api.client().post(link, json={}).status_code == 410


def test_guessing_is_throttled_and_tells_no_names(api):
    join(api)
    browser = api.client()
    assert sign_in(browser, "nobody", "").text == sign_in(browser, password="wrong").text
    assert [sign_in(browser, password="x").status_code for _ in range(5)] == [401] * 4 + [429]
    assert sign_in(browser, "READER").status_code == 429
    api.clock.ahead = timedelta(minutes=5)
    assert sign_in(browser, " reader ").status_code == 204


def test_an_account_without_a_password_takes_none(api):
    api.post("/users", name="Reader", role="admin")
    assert sign_in(api.client(), password="").status_code == 401


def test_the_cookie_is_secure_and_never_crosses_a_network_in_the_clear(api):
    join(api)
    cookie = sign_in(api.client(), Origin="https://condyle.example").headers["Set-Cookie"]
    assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    plain = sign_in(api.client(), Origin="http://condyle.example")
    assert (plain.status_code, "HTTPS" in plain.text) == (403, True)


def test_a_change_needs_the_pages_token_and_must_come_from_this_site(api):
    browser, body = join(api, role="admin"), {"name": "screen"}
    assert browser.post("/api/v1/tokens", json=body).status_code == 403
    foreign = csrf(browser) | {"Sec-Fetch-Site": "cross-site"}
    assert browser.post("/api/v1/tokens", json=body, headers=foreign).status_code == 403
    assert browser.post("/api/v1/tokens", json=body, headers=csrf(browser)).status_code == 201


def test_signing_out_ends_the_cookie_on_the_server(api):
    browser, copy = join(api), api.client()
    copy.cookies.update(browser.cookies)
    assert signed_in(copy)
    browser.post("/sign-out", headers=csrf(browser)).raise_for_status()
    assert not signed_in(copy)


def test_a_person_is_signed_out_when_idle_and_after_a_shift_but_a_screen_is_not(api_with):
    api = api_with(access={"sign_in_hours": 1})
    busy, idle, screen = join(api), join(api, "Idle"), api.client()
    screen.post("/sign-in/token", json={"token": api.token("radiographer", "ROOM1")})
    for minutes in (20, 40):
        api.clock.ahead = timedelta(minutes=minutes)
        assert signed_in(busy)
    assert not signed_in(idle)
    api.clock.ahead = timedelta(minutes=61)
    assert not signed_in(busy)
    assert signed_in(screen)
    api.admin.delete("/api/v1/tokens/2").raise_for_status()
    assert not signed_in(screen)


def test_a_new_role_a_new_password_and_disabling_take_effect_at_once(api):
    first, second = join(api), api.client()
    api.admin.patch("/api/v1/users/1", json={"role": "radiographer"}).raise_for_status()
    assert first.get("/api/v1/worklist").status_code == 403
    second.post(api.post("/users/1/link").json()["link"], json={"password": PASSWORD + "!"})
    assert (signed_in(first), signed_in(second)) == (False, True)
    api.admin.patch("/api/v1/users/1", json={"disabled": True}).raise_for_status()
    assert not signed_in(second)
    assert sign_in(second, password=PASSWORD + "!").status_code == 401


def test_the_commands_make_and_end_accounts_and_tokens(api, monkeypatch):
    monkeypatch.setenv("CONDYLE_DATA_DIR", str(api.site.settings.data_dir))
    browser, link = api.client(), invoke("user", "add", "Root", "--role", "admin").stdout.strip()
    browser.post(link, json={"password": PASSWORD}).raise_for_status()
    invoke("user", "disable", "root")
    assert invoke("user", "list").stdout == "Root\tadmin\tdisabled\n"
    assert not signed_in(browser)
    browser.post(invoke("user", "reset", "root").stdout.strip(), json={"password": PASSWORD})
    assert signed_in(browser)
    invoke("token", "revoke", 1)
    assert invoke("token", "list").stdout == ""
    assert not signed_in(api.admin)


@pytest.mark.parametrize(("name", "status"), [("reader", 409), ("token 1 (admin)", 422)])
def test_a_name_is_one_persons_alone(api, name, status):
    api.post("/users", name="Reader", role="admin").raise_for_status()
    assert api.post("/users", name=name, role="admin").status_code == status
