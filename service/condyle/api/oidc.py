"""Single sign-on: OpenID Connect's authorization code flow, with PKCE."""

import hmac
from collections.abc import Mapping
from typing import Annotated, Any

from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response, status
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from sqlalchemy import select
from starlette.middleware.sessions import SessionMiddleware

from condyle.api.access import TheSite, note
from condyle.api.links import console_url
from condyle.api.settings import Oidc
from condyle.api.sign_in import Door, TheDoor
from condyle.logs import log
from condyle.roles import Role
from condyle.site import Site
from condyle.store.accounts import User

router = APIRouter(prefix="/sign-in/oidc", include_in_schema=False)


def install(app: FastAPI, site: Site, provider: Oidc) -> None:
    discovery = f"{str(provider.issuer).rstrip('/')}/.well-known/openid-configuration"
    app.state.oidc = OAuth().register(
        "hospital",
        client_id=provider.client_id,
        client_secret=provider.client_secret.get_secret_value(),
        server_metadata_url=discovery,
        client_kwargs={
            "scope": provider.scope,
            "code_challenge_method": "S256",
            "verify": provider.tls.context(),
        },
    )
    # This cookie only carries the state, nonce and verifier to the provider and back.
    # Its key is derived, so that any replica can finish what another began.
    key = hmac.new(provider.client_secret.get_secret_value().encode(), b"cookie", "sha256")
    app.add_middleware(
        SessionMiddleware,
        secret_key=key.hexdigest(),
        session_cookie="condyle_oidc",
        max_age=600,
        path=router.prefix,
        https_only=console_url(site.settings).startswith("https"),
    )
    app.include_router(router)


@router.get("")
async def begin(
    request: Request, site: TheSite, then: Annotated[str, Query(pattern=r"^/(\w[\w/]*)?$")] = "/"
) -> Response:
    request.session["then"] = then
    callback = f"{console_url(site.settings)}{router.prefix}/callback"
    try:
        redirect: Response = await request.app.state.oidc.authorize_redirect(request, callback)
    except Exception as error:
        log.exception("oidc_failed")
        raise HTTPException(502, "the identity provider does not answer") from error
    return redirect


@router.get("/callback")
async def finish(request: Request, site: TheSite, door: TheDoor) -> Response:
    try:
        claims = (await request.app.state.oidc.authorize_access_token(request))["userinfo"]
    except Exception as error:  # Authlib passes on the errors of its HTTP and JOSE libraries.
        log.exception("oidc_failed")
        raise HTTPException(400, "the identity provider did not confirm who you are") from error
    response = RedirectResponse(request.session.pop("then", "/"), status.HTTP_303_SEE_OTHER)
    await run_in_threadpool(_admit, site, door, response, claims)
    return response


def _admit(site: Site, door: Door, response: Response, claims: Mapping[str, Any]) -> None:
    """The provider decides the role anew at each sign-in."""
    provider = site.settings.access.oidc
    assert provider
    values = claims.get(provider.roles_claim) or []
    groups = [values] if isinstance(values, str) else values
    granted = [role for group, role in provider.roles.items() if group in groups]
    role = max(granted, key=list(Role).index, default=None)
    login = f"{claims['iss']} {claims['sub']}"
    name = f"{claims.get('preferred_username') or claims.get('name') or claims['sub']} (SSO)"
    with site.database.write() as session:
        user = session.scalar(select(User).filter_by(login=login, local=False))
        if role and not (user and user.disabled):
            user = user or User(login=login, local=False, created_at=site.now())
            user.name, user.role = name, role
            session.add(user)
            session.flush()
            door.admit(session, response, user)
            return
        note(session, site, name, "fail to sign in")
    raise HTTPException(status.HTTP_403_FORBIDDEN, "your account has no role in Condyle")
