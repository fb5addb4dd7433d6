"""A filter's belief as JSON text, so that another process can carry on from it."""

import json

import numpy as np

from byre.errors import ByreError, refuse_newer
from byre.statespace.model import Belief
from byre.statespace.multiprocess import MixedBelief
from byre.statespace.unknown_variance import ScaledBelief

VERSION = 1
KINDS = {kind.__name__: kind for kind in (Belief, ScaledBelief, MixedBelief)}


def dump_belief(belief: Belief) -> str:
    fields = {name: np.asarray(value).tolist() for name, value in vars(belief).items()}
    return json.dumps({"version": VERSION, "kind": type(belief).__name__, "fields": fields})


def load_belief(text: str) -> Belief:
    try:
        saved = json.loads(text)
        refuse_newer("this belief", saved["version"], VERSION)
        fields = {name: np.array(value, float) for name, value in saved["fields"].items()}
        return KINDS[saved["kind"]](**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ByreError(f"this is not a saved belief: {error!r}") from None
