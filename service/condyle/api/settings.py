"""The `[access]` table: how people sign in."""

from typing import Self

from pydantic import Field, HttpUrl, PositiveFloat, PositiveInt, SecretStr, model_validator

from condyle.roles import Role
from condyle.section import ClientTls, Section

LOOPBACK = ("127.0.0.1", "::1", "[::1]", "localhost")


class Oidc(Section):
    """An OpenID Connect provider. `roles` maps the values of an ID token's claim to roles."""

    issuer: HttpUrl
    client_id: str
    client_secret: SecretStr
    roles: dict[str, Role] = Field(min_length=1)
    roles_claim: str = "groups"
    scope: str = "openid profile"
    tls: ClientTls = ClientTls()

    @model_validator(mode="after")
    def _secure(self) -> Self:
        if self.issuer.scheme != "https" and self.issuer.host not in LOOPBACK:
            raise ValueError("the issuer must be an https:// address")
        return self


class Access(Section):
    """Sign-in and its limits.

    Attributes:
        public_url: The address that browsers use, where it is not the one Condyle listens on.
        verdict_minutes: How long a room screen shows a verdict as the current one.
    """

    public_url: HttpUrl | None = None
    idle_minutes: PositiveFloat = 30
    sign_in_hours: PositiveFloat = 12
    verdict_minutes: PositiveFloat = 2
    upload_mb: PositiveInt = 200
    oidc: Oidc | None = None

    @model_validator(mode="after")
    def _at_the_root(self) -> Self:
        if self.public_url and self.public_url.path != "/":
            raise ValueError("public_url takes no path: the console needs a host name of its own")
        return self
