"""The side channel to the test: one line of Python comes in, one line of JSON goes back."""

import json
import os
import select

LATER = object()

names = {}  # what a request can refer to

_requests, _answers, _notices = (
    open(int(descriptor), mode)  # noqa: SIM115
    for descriptor, mode in zip(os.getenv("RIG_PIPES").split(), ("rb", "wb", "wb"))  # noqa: B905
)
_poll = select.poll()
_poll.register(_requests, select.POLLIN)


def answer(value, error=None):
    _answers.write(json.dumps([value, error]) + "\n")


def tell_console(notice):
    _notices.write(notice + "\n")


def serve(wait_ms):
    """Carry out one request, if it comes in time."""
    if not _poll.poll(wait_ms):
        return False
    request = _requests.readline().decode()
    try:
        try:
            code = compile(request, "request", "eval")
        except SyntaxError:
            code = compile(request, "request", "exec")
        value = eval(code, names)
    except Exception as error:
        answer(None, repr(error))
    else:
        if value is not LATER:
            answer(value)
    return True
