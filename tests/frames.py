"""Specs, rows and agents for square frames and discrete actions."""

from wmaudit.core.specs import FRAME, Discrete, Specs
from wmaudit.data.steps import Steps
from wmaudit.training.build import build_agent


def specs_for(config, actions):
    return Specs.of_frames(config.protocol.frame_size, Discrete(actions))


def agent_for(config, actions, **options):
    return build_agent(config, specs_for(config, actions), **options)


def steps_of(frame, action, reward, terminal, first):
    return Steps({FRAME: frame}, action, reward, terminal, first)
