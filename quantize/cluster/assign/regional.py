"""Bridges."""

from quantize.cluster.assign.neighboring_centers import NeighborAssigner as Regional  # BRIDGE
from quantize.cluster.assign.shortlists import CANDIDATES_PER_TILE as TILE  # BRIDGE
from quantize.cluster.assign.shortlists import MAX_CANDIDATES as MAX_CANDIDATES  # BRIDGE
from quantize.cluster.assign.shortlists import Choices as Choices  # BRIDGE
from quantize.cluster.assign.shortlists import Frame as Frame  # BRIDGE
from quantize.cluster.assign.shortlists import choose_cheapest as choose  # BRIDGE

__all__ = ["TILE", "Regional", "choose"]  # BRIDGE
