import pytest

from rig.flap_site import OUT, Site


@pytest.fixture
def left(db):
    """A site whose cat has just gone out, and its flap."""
    site = Site(db)
    node = site.enrol("Kitchen")
    site.push(node, OUT)
    site.hear(node)
    return site, node
