"""What programs and notebooks import. docs/python.md shows each in use."""

from wmaudit.api.agents import Policy, evaluate, make_player, train
from wmaudit.api.audits import audit_model, audit_run
from wmaudit.api.candidates import audit_candidates
from wmaudit.api.dreams import dream_run
from wmaudit.api.exports import export
from wmaudit.api.recordings import read_episodes
from wmaudit.audit.attacks.base import Attack
from wmaudit.audit.attacks.custom import make_attack
from wmaudit.audit.result import AuditResult
from wmaudit.core.errors import UserError
from wmaudit.core.settings import Settings, setting
from wmaudit.core.world_model import Ability
from wmaudit.data.episodes import Episode
from wmaudit.dreams.detectors.base import Detector
from wmaudit.runs.config import RunConfig
from wmaudit.runs.folder import Run, open_run
from wmaudit.runs.play import load_play
from wmaudit.runs.registry import Recipe, register_agent
from wmaudit.training.agent import Agent, Phase
from wmaudit.training.state import Learner
from wmaudit.training.stored import load_model

__all__ = [
    "Ability",
    "Agent",
    "Attack",
    "AuditResult",
    "Detector",
    "Episode",
    "Learner",
    "Phase",
    "Policy",
    "Recipe",
    "Run",
    "RunConfig",
    "Settings",
    "UserError",
    "audit_candidates",
    "audit_model",
    "audit_run",
    "dream_run",
    "evaluate",
    "export",
    "load_model",
    "load_play",
    "make_attack",
    "make_player",
    "open_run",
    "read_episodes",
    "register_agent",
    "setting",
    "train",
]
