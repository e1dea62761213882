"""The public names for writing a rule or preference. docs/extending.md shows how."""

from scheduler.engine.criteria import SCALE, Preference, Reads, Rule
from scheduler.engine.fleet import Mask, Scores
from scheduler.engine.hosts import Hosts
from scheduler.model import Request

__all__ = ["SCALE", "Hosts", "Mask", "Preference", "Reads", "Request", "Rule", "Scores"]
