"""Single sign-on against a small provider on loopback."""

import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from fastapi import FastAPI, Request
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from condyle.api.server import http_server
from condyle.cli.showcase import free_port
from condyle.settings import Http

KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))


class Provider:
    def __init__(self):
        self.http, self.app = Http(port=free_port()), FastAPI()
        url = self.url = self.http.url
        endpoints = {f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token")}
        discovery = {"issuer": url, "jwks_uri": f"{url}/keys", **endpoints}
        self.app.get("/.well-known/openid-configuration")(lambda: discovery)
        self.app.get("/keys")(lambda: KeySet([KEY]).as_dict(private=False))
        self.app.post("/token")(self.token)

    async def token(self, request: Request):
        verifier = (await request.form())["code_verifier"]
        assert create_s256_code_challenge(verifier) == self.asked["code_challenge"]
        id_token = jwt.encode({"alg": "RS256", "kid": "one"}, self.claims, self.key)
        return {"access_token": "unused", "token_type": "Bearer", "id_token": id_token}

    def sign_in(self, browser, key=KEY, state=None, **claims):
        sent_to = browser.get("/sign-in/oidc?then=/quality", follow_redirects=False)
        self.asked = asked = dict(parse_qsl(urlsplit(sent_to.headers["Location"]).query))
        now = int(time.time())
        self.key, self.claims = key, {"iss": self.url, "aud": "condyle", "sub": "u1", "iat": now}
        self.claims |= {"exp": now + 60, "nonce": asked["nonce"], "groups": ["readers"], **claims}
        answer = {"code": "code", "state": state or asked["state"]}
        return browser.get(asked["redirect_uri"], params=answer)


@pytest.fixture(scope="module")
def provider():
    provider = Provider()
    with http_server(provider.app, provider.http):
        yield provider


@pytest.fixture
def api(api_with, provider):
    client = {"issuer": provider.url, "client_id": "condyle", "client_secret": "secret"}
    return api_with(access={"oidc": {**client, "roles": {"readers": "radiologist", "it": "admin"}}})


def test_the_providers_groups_give_the_role_at_each_sign_in(api, provider):
    browser = api.client()
    assert provider.sign_in(browser, preferred_username="reader").url.path == "/quality"
    assert browser.get("/api/v1/worklist").status_code == 200
    assert browser.get("/api/v1/users").status_code == 403
    provider.sign_in(browser, groups=["readers", "it"], preferred_username="reader")
    (user,) = browser.get("/api/v1/users").json()
    assert (user["name"], user["role"]) == ("reader (SSO)", "admin")
    api.admin.patch("/api/v1/users/1", json={"disabled": True}).raise_for_status()
    assert provider.sign_in(browser).status_code == 403


@pytest.mark.parametrize(
    "wrong",
    [
        {"groups": "proofreaders"},
        {"key": OTHER_KEY},
        {"aud": "another client"},
        {"iss": "another issuer"},
        {"nonce": "replayed"},
        {"state": "forged"},
        {"exp": 1},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_anything_wrong_lets_nobody_in(api, provider, wrong):
    browser = api.client()
    assert provider.sign_in(browser, **wrong).status_code in (400, 403)
    assert browser.get("/api/v1/results").status_code == 401
