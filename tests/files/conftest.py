import pytest


@pytest.fixture
def save(tmp_path):
    """Write text exactly as given, line ends included, and return its path."""

    def write(text, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
