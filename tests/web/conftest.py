import pytest
from starlette.testclient import TestClient

from byre.web.app import create_app


@pytest.fixture
def connect(db):
    """A client of one app, with no socket between them, that seems to come from `address`."""
    app = create_app(db)

    def client_at(address="127.0.0.1", host="127.0.0.1"):
        return TestClient(app, f"http://{host}:8420", client=(address, 1), follow_redirects=False)

    return client_at


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def post(client):
    """Make a call that must succeed or, with `fails`, be refused. Returns its words."""

    def call(path, fails=False, **fields):
        answer = client.post(f"/api/{path}", json=fields)
        assert answer.status_code == (400 if fails else 200), answer.text
        return answer.json()["error" if fails else "message"]

    return call
