"""Signing in and out, and setting the password."""

import re

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from byre.errors import ByreError
from byre.settings.addresses import is_loopback
from byre.settings.file import CHANGING
from byre.settings.sections import Web
from byre.web.guard import password_fits, session_cookie
from byre.web.passwords import SESSION_MS, is_session, new_session, set_password, sign_out
from byre.web.rendering import render_bare
from byre.web.routing import Routes, Visit, json_response

routes = Routes()

OWN_PAGE = re.compile(r"/[a-z]*(\?[\w%+=&.~-]*)?")


@routes.get("/login")
def login_page(visit: Visit, next: str = "/") -> Response:
    if not visit.settings.web.password_hash:
        return RedirectResponse("/", 303)
    return render_bare("login", next=next if OWN_PAGE.fullmatch(next) else "/")


@routes.post("/api/login")
def sign_in(visit: Visit, password: str) -> Response:
    if not visit.settings.web.password_hash:
        raise ByreError("no password is set")
    _check(visit, password)
    return _signed_in(visit, visit.settings.web, "Signed in.")


@routes.post("/api/logout")
def log_out(visit: Visit) -> Response:
    token = visit.request.cookies.get(session_cookie(visit.request), "")
    if is_session(token, visit.settings.web.password_hash, visit.now_ms):
        sign_out(visit.db.home, token, visit.now_ms)
    response = json_response({"message": "Signed out."})
    response.delete_cookie(session_cookie(visit.request))
    return response


@routes.post("/api/password")
def change_password(
    visit: Visit,
    password: str,
    again: str | None = None,
    current: str = "",
    lan: bool | None = None,
) -> Response:
    if visit.settings.web.password_hash:
        _check(visit, current)
    if again not in (None, password):
        raise ByreError("the two new passwords differ")
    # One address of several, chosen in the settings file, stays as it is.
    unchanged = lan != is_loopback(visit.settings.web.listen)
    with CHANGING:
        web = set_password(visit.db.home, password, lan=None if unchanged else lan)
    return _signed_in(visit, web, "Password set. Other browsers must sign in again.")


def _check(visit: Visit, password: str) -> None:
    if not password_fits(visit.request, password, visit.settings.web):
        raise HTTPException(401, "wrong password")


def _signed_in(visit: Visit, web: Web, message: str) -> Response:
    response = json_response({"message": message})
    response.set_cookie(
        session_cookie(visit.request),
        new_session(web.password_hash, visit.now_ms),
        max_age=SESSION_MS // 1000,
        httponly=True,
        secure=visit.request.url.scheme == "https",
    )
    return response
