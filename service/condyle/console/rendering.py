"""Templates, and what each of them is given."""

from datetime import date, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.templating import Jinja2Templates

from condyle import __version__
from condyle.api.access import COOKIE, csrf_token
from condyle.api.timeline import part_title
from condyle.console import wording
from condyle.roles import Role
from condyle.store.names import readable
from condyle_models.registry import PIPELINES

STATIC_FILES = StaticFiles(directory=Path(__file__).with_name("static"))


def _moment(at: datetime) -> Markup:
    """The browser rewrites it in its own time zone."""
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat(), f"{at:%d %b %H:%M} UTC")


def _day(day: date | str, pattern: str = "%b %Y") -> str:
    day = date.fromisoformat(str(day))
    return f"{day.day} {day:{pattern}}"


_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.filters.update(
    moment=_moment,
    day=_day,
    person=readable,
    part=part_title,
    percent=lambda share, digits=0: "–" if share is None else f"{share:.{digits}%}",
    number="{:,}".format,
    sentence=lambda text: text[:1].upper() + text[1:],
)
_ENVIRONMENT.globals.update(version=__version__, pipelines=PIPELINES, roles=Role, words=wording)
_TEMPLATES = Jinja2Templates(env=_ENVIRONMENT)


def render(request: Request, name: str, status_code: int = 200, /, **context: Any) -> Response:
    cookie = request.cookies.get(COOKIE)
    context |= {
        "me": getattr(request.state, "caller", None),
        "settings": request.app.state.site.settings,
        "csrf": csrf_token(cookie) if cookie else "",
    }
    return _TEMPLATES.TemplateResponse(request, f"{name}.html", context, status_code)


def problem_page(request: Request, error: HTTPException) -> Response:
    """Signing in happens in place, so that the page that was wanted comes next."""
    if error.status_code == HTTPStatus.UNAUTHORIZED:
        return render(request, "sign_in", error.status_code)
    return render(request, "problem", error.status_code, error=error)
