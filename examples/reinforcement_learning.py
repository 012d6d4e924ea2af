"""Learn Gymnasium's FrozenLake by Q-learning, and CartPole by the policy gradient."""

from collections.abc import Callable

import gymnasium
import keras
import matplotlib.pyplot as plt
import numpy as np
from command_line import options

import tf_optzoo

Policy = Callable[[np.ndarray], np.ndarray]


def play(games: gymnasium.vector.VectorEnv, policy: Policy) -> list[np.ndarray]:
    """Play one episode of each game.

    Returns states, actions, rewards, next states, whether each is final, and whether the episode
    was still under way, all of shape `(time, games, ...)`.
    """
    states, playing, steps = games.reset()[0], np.ones(games.num_envs, bool), []
    while playing.any():
        actions = policy(states)
        following, rewards, final, timed_out, _ = games.step(actions)
        steps.append((states, actions, rewards * playing, following, final, playing))
        states, playing = following, playing & ~(final | timed_out)
    return [np.array(column) for column in zip(*steps, strict=True)]


def q_learning(rounds: int, seed: int) -> list[float]:
    """Return the share of crossings of the slippery lake, as the greedy policy improves."""
    keras.utils.set_random_seed(seed)
    random, games = np.random.default_rng(seed), gymnasium.make_vec("FrozenLake-v1", 200)
    games.reset(seed=seed)
    table = keras.layers.Embedding(16, 4)
    model = keras.Sequential([keras.Input((), dtype="int32"), table])
    model.compile(tf_optzoo.Adam(1e-2), tf_optzoo.losses.QLearningLoss())

    def greedy(states: np.ndarray) -> np.ndarray:
        return model.predict_on_batch(states).argmax(axis=1)

    def exploring(states: np.ndarray) -> np.ndarray:
        return np.where(random.random(200) < 0.3, random.integers(4, size=200), greedy(states))

    memory, scores = [], [play(games, greedy)[2].sum(axis=0).mean()]
    for _ in range(rounds):
        *steps, playing = play(games, exploring)
        memory.append([column[playing] for column in steps])
        replay = [np.concatenate(column) for column in zip(*memory, strict=True)]
        for batch in random.integers(len(replay[0]), size=(60, 2048)):
            states, actions, rewards, following, final = (column[batch] for column in replay)
            targets = rewards + 0.98 * ~final * model.predict_on_batch(following).max(axis=1)
            model.train_on_batch(states, np.column_stack([actions, targets]))
        scores.append(play(games, greedy)[2].sum(axis=0).mean())
    return scores


def policy_gradient(rounds: int, seed: int, clipped: bool) -> list[float]:
    """Return the mean number of steps, at most 200, for which the pole stays up in each round."""
    keras.utils.set_random_seed(seed)
    random = np.random.default_rng(seed)
    games = gymnasium.make_vec("CartPole-v1", 32, max_episode_steps=200)
    games.reset(seed=seed)
    layers = [keras.layers.Dense(16, "tanh"), keras.layers.Dense(2, kernel_initializer="zeros")]
    model = keras.Sequential([keras.Input((4,)), *layers])
    clipping = [tf_optzoo.clipping.ByMagnitude(0.1, 1.0)] if clipped else []
    optimizer = tf_optzoo.RMSprop(2e-2, clipping=clipping)
    model.compile(optimizer, tf_optzoo.losses.CrossEntropyRewardLoss())

    def sampled(states: np.ndarray) -> np.ndarray:
        logits = model.predict_on_batch(states)
        return (logits + random.gumbel(size=logits.shape)).argmax(axis=1)

    scores = []
    for _ in range(rounds):
        states, actions, returns, _, _, playing = play(games, sampled)
        scores.append(returns.sum(axis=0).mean())
        for time in reversed(range(len(returns) - 1)):
            returns[time] += 0.99 * returns[time + 1]
        advantages = (returns - returns.mean(axis=1, where=playing, keepdims=True))[playing]
        model.train_on_batch(states[playing], np.column_stack([actions[playing], advantages]))
    return scores


def main() -> None:
    arguments = options(__doc__)
    figure, (lake, pole) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")

    scores = q_learning(8 if arguments.quick else 15, arguments.seed)
    print(f"Q-learning, lakes crossed: {scores[0]:.1%} -> {np.mean(scores[-3:]):.1%}")
    lake.plot(scores)
    lake.set(title="Q-learning on FrozenLake", xlabel="round", ylabel="share of lakes crossed")

    for clipped in [True] if arguments.quick else [True, False]:
        scores = policy_gradient(15 if arguments.quick else 40, arguments.seed, clipped)
        name = "ByMagnitude" if clipped else "no clipping"
        print(f"policy gradient with {name}, steps: {scores[0]:.0f} -> {np.mean(scores[-3:]):.0f}")
        pole.plot(scores, label=name)
    pole.set(title="Policy gradient on CartPole", xlabel="round", ylabel="steps upright")
    pole.legend()
    figure.savefig(arguments.output / "reinforcement_learning.png")


if __name__ == "__main__":
    main()
