"""Repositories that solve equations, or learn from tables of numbers."""

import numpy as np

from ..old_python.made_up_data import RANDOM, place
from .files import constants, substitute


def deepkoopman() -> None:
    for part in ("train1", "val"):
        np.savetxt(
            f"data/DiscreteSpectrumExample_{part}_x.csv", RANDOM.rand(32 * 51, 2), delimiter=","
        )
    short = {"range(200)": "range(1)", "15 * 6 * 10": "2", "= 256": "= 8", "= 5000": "= 32"}
    substitute("DiscreteSpectrumExampleExperimentBestParams.py", short)


def deep_galerkin_method() -> None:
    constants("blackScholesPDE_europeanCallOption.py", sampling_stages=2)


def deephit() -> None:
    """Also mend an indentation that no Python accepts."""
    indentation = {"\tEVAL_TIMES = [144": "    EVAL_TIMES = [144"}
    substitute("main_RandomSearch.py", indentation | {"'iteration': 50000": "'iteration': 20"})
    constants("main_RandomSearch.py", OUT_ITERATION=1, RS_ITERATION=1)
    substitute("get_main.py", {"%1000": "%10"})


def cfrnet() -> None:
    for part in ("train", "test"):
        factual, counterfactual = RANDOM.randn(2, 200, 1)
        treated, inputs = RANDOM.rand(200, 1).round(), RANDOM.randn(200, 25, 1)
        np.savez(place(f"data/{part}.npz"), x=inputs, t=treated, yf=factual, ycf=counterfactual)
    place("results/")
