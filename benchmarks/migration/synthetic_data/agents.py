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


def alphazero_gomoku() -> None:
    """Choose TensorFlow, as the README says, and a short run."""
    framework = {"from policy_value_net import": "from policy_value_net_tensorflow import"}
    substitute("train.py", framework | {"n_playout = 400": "n_playout = 4"})
    constants("train.py", pure_mcts_playout_num=4, batch_size=32, game_batch_num=3, check_freq=3)


def alpha_zero_general() -> None:
    """Choose Keras, as the README says, and a short run."""
    short = {"Iters': 1000": "Iters': 1", "Eps': 100": "Eps': 1", "Sims': 25": "Sims': 2"}
    substitute(
        "main.py", short | {"Compare': 40": "Compare': 2", "othello.pytorch": "othello.keras"}
    )
    substitute("othello/keras/NNet.py", {"'epochs': 10": "'epochs': 2", "': 512": "': 16"})


def keras_rl() -> None:
    short = {"visualize=True": "visualize=False", "nb_steps=50000": "nb_steps=60"}
    substitute("examples/dqn_cartpole.py", short)
