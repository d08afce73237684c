"""What a trained model is: plain, validated data that host and gateware both work from.

    user's array -> front end -> int16 sample -> circuit -> features -> readout -> scores

The field names of these classes are the model file's format.
"""

from cellfab.model.base import FrontEnd, Part, Tally
from cellfab.model.model import Model
from cellfab.model.network import THRESHOLD, Network
from cellfab.model.readout import Comparator, Linear
from cellfab.model.reservoir import Group, Reservoir
from cellfab.model.ring import Ring
from cellfab.model.scaling import Scaling

__all__ = [
    "THRESHOLD",
    "Comparator",
    "FrontEnd",
    "Group",
    "Linear",
    "Model",
    "Network",
    "Part",
    "Reservoir",
    "Ring",
    "Scaling",
    "Tally",
]
