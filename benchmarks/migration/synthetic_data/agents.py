"""Repositories of reinforcement learning, which need only other settings."""

from pathlib import Path

from .files import constants, substitute


def deep_reinforcement_learning_gym() -> None:
    """Do without the video, which needs a screen."""
    substitute("playground/configs/manager.py", {"force=True": "force=True, video_callable=False"})


def deeplearningflappybird() -> None:
    """Train from scratch, as the README describes, but sooner, and with no screen or sound."""
    constants("deep_q_network.py", OBSERVE=40, EXPLORE=3000000, INITIAL_EPSILON=0.1, BATCH=8)
    Path("saved_networks/checkpoint").unlink()
    drivers = "import os\nos.environ.update(SDL_VIDEODRIVER='dummy', SDL_AUDIODRIVER='dummy')\n"
    substitute("game/wrapped_flappy_bird.py", {"import sys\n": "import sys\n" + drivers})


def deepreinforcementlearning() -> None:
    constants("config.py", EPISODES=2, MCTS_SIMS=4, MEMORY_SIZE=32, BATCH_SIZE=16, EVAL_EPISODES=2)
    substitute("config.py", {"'filters':75": "'filters':8"})


def tetris_ai() -> None:
    """Start to train sooner, and with no screen."""
    constants("run.py", episodes=100, batch_size=32, replay_start_size=64, render_every=None)
