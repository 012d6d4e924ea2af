"""Trains a network on handwritten digits through `model.fit`, and prints its test accuracy.

python examples/digits.py              # LAMB
python examples/digits.py Muon SOAP    # others, at the settings below
python examples/digits.py --all
"""

import argparse
from collections.abc import Callable
from functools import partial

import keras
from data import digits
from network import digits_network

import tf_optzoo as zoo

# A setting at which each general-purpose optimizer reaches 95%.
SETTINGS: dict[str, Callable[[], keras.Optimizer]] = {
    "LAMB": partial(zoo.LAMB, 1e-2),
    "SGD": partial(zoo.SGD, 0.3),
    "Momentum": partial(zoo.Momentum, 0.05),
    "DampedSGD": partial(zoo.DampedSGD, 0.3, momentum=0.9),
    "MomentumClip": partial(zoo.MomentumClip, 0.05),
    "Adagrad": partial(zoo.Adagrad, 0.2),
    "RMSprop": partial(zoo.RMSprop, 3e-3),
    "RMSpropCentered": partial(zoo.RMSpropCentered, 3e-4),
    "Adam": partial(zoo.Adam, 3e-3),
    "AdamW": partial(zoo.AdamW, 3e-3),
    "AMSGrad": partial(zoo.AMSGrad, 3e-3),
    "AdamL21": partial(zoo.AdamL21, 3e-3, head="head", group_lasso=1e-2),
    "Nadam": partial(zoo.Nadam, 3e-3),
    "FTML": partial(zoo.FTML, 1e-2),
    "MSVAG": partial(zoo.MSVAG, 0.5),
    "AddSign": partial(zoo.AddSign, 0.1),
    "PowerSign": partial(zoo.PowerSign, 0.1),
    "YellowFin": partial(zoo.YellowFin, slow_start=True),
    "Neumann": partial(zoo.Neumann, 0.03),
    "RectifiedAdam": partial(zoo.RectifiedAdam, 1e-2),
    "AdaBelief": partial(zoo.AdaBelief, 1e-2),
    "NovoGrad": partial(zoo.NovoGrad, 1e-2),
    "Yogi": partial(zoo.Yogi, 1e-2),
    "COCOB": zoo.COCOB,
    "ProximalAdagrad": partial(zoo.ProximalAdagrad, 0.2),
    "LARS": partial(zoo.LARS, 2.0),
    "Adan": partial(zoo.Adan, 1e-2),
    "AdEMAMix": partial(zoo.AdEMAMix, 3e-3),
    "Prodigy": zoo.Prodigy,
    "ScheduleFreeAdamW": partial(zoo.ScheduleFreeAdamW, 1e-2),
    "Muon": partial(zoo.Muon, 1e-2),
    "SOAP": partial(zoo.SOAP, 3e-3),
    "Lookahead": lambda: zoo.Lookahead(zoo.Adam(1e-2)),
    "MovingAverage": lambda: zoo.MovingAverage(zoo.Adam(1e-2)),
    "SWA": lambda: zoo.SWA(zoo.Adam(1e-2), start_averaging=400),
}


def accuracy(name: str, seed: int) -> float:
    keras.utils.set_random_seed(seed)
    training, test = digits()
    model = digits_network()
    model.compile(SETTINGS[name](), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(*training, batch_size=64, epochs=25, callbacks=[zoo.EvaluationWeights()], verbose=0)
    return model.evaluate(*test, verbose=0)[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=["LAMB"], help=", ".join(SETTINGS))
    parser.add_argument("--all", action="store_true", help="train with every optimizer")
    parser.add_argument("--seeds", type=int, default=1, help="how many runs of each")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SETTINGS):
        parser.error(f"no setting for {', '.join(unknown)}; choose from {', '.join(SETTINGS)}")
    for name in SETTINGS if arguments.all else arguments.names:
        for seed in range(arguments.seeds):
            print(f"{name}: test accuracy {accuracy(name, seed):.1%}", flush=True)
