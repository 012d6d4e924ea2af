"""Which differences between two recordings count against a port."""

import copy

import numpy as np
import pytest
from tf_optzoo_migration.verify.comparison import compare
from tf_optzoo_migration.verify.recorder import entries, recordings
from tf_optzoo_migration.verify.rounding import Spreads
from tf_optzoo_migration.verify.verdict import NothingComparedError, Status

from .recording import VERIFIED


def with_scaled_gradient(recording, factor):
    changed = copy.deepcopy(recording)
    for gradient in changed["updates"][0]["gradients"]:
        gradient["value"] = gradient["value"] * np.float32(factor)
    return changed


def test_a_port_that_stops_early_or_gives_nan_differs():
    old = recordings.load(VERIFIED / "session.npz")
    assert compare(old, old, 1e-3).is_same
    assert (
        "after 2 of 6"
        in compare(old, old | {"updates": old["updates"][:2], "later": []}, 1e-3).lines[-1]
    )
    new = copy.deepcopy(old)
    new["updates"][1]["gradients"][0]["value"].flat[0] = np.nan
    assert "is nan" in compare(old, new, 1e-3).lines[1]


def spreads_of(own, *nudged, is_of_original=True):
    spreads = Spreads(is_of_original)
    for each in nudged:
        spreads.add(own, each)
    return spreads


@pytest.mark.parametrize(
    ("port", "nudged", "is_of_original", "status"),
    [
        (1.01, None, True, Status.INCONCLUSIVE),
        (1.01, 1.0, True, Status.DIFFERENT),
        (1.01, 1.02, True, Status.SAME),
        (1.01, 1.02, False, Status.INCONCLUSIVE),
        (1.01, 1.0, False, Status.DIFFERENT),
        (1.2, None, True, Status.DIFFERENT),
        (1.2, 1.01, True, Status.DIFFERENT),
        (1.2, 1.5, True, Status.INCONCLUSIVE),
    ],
)
def test_only_the_original_s_own_rounding_excuses_a_gradient(port, nudged, is_of_original, status):
    old = recordings.load(VERIFIED / "session.npz")
    others = [with_scaled_gradient(old, nudged)] if nudged else []
    spreads = spreads_of(old, *others, is_of_original=is_of_original)
    verdict = compare(old, with_scaled_gradient(old, port), 1e-3, spreads)
    assert verdict.status == status
    assert ("differ by up to 0.01" in verdict.lines[0]) == verdict.is_same


@pytest.mark.parametrize(("moved", "status"), [(1.0, Status.DIFFERENT), (1.01, Status.SAME)])
def test_a_later_step_is_judged_by_the_same_measure(moved, status):
    old = recordings.load(VERIFIED / "whole_run.npz")
    new, nudged = copy.deepcopy(old), copy.deepcopy(old)
    new["later"][5][1] *= 1.01
    nudged["later"][2][1] *= moved
    assert compare(old, new, 1e-3, spreads_of(old, nudged)).status == status


def test_a_change_of_python_2_s_order_is_named():
    old = recordings.load(VERIFIED / "dict_order.npz")
    new = copy.deepcopy(old)
    site = next(each for each in new["sites"] if each["kind"] == "dictionary")
    site["detail"] += 1
    assert compare(old, new, 1e-3).lines[1] == f"  {site['place']}"


def test_an_eager_port_s_statistics_are_compared_at_the_batch_of_the_graph_s():
    old = recordings.load(VERIFIED / "estimator.npz")
    eager = copy.deepcopy(old)
    for update in eager["updates"]:
        update["steps"] = []
        for early, late in zip(update["before"], update["after"], strict=True):
            if "moving" in late["name"]:
                early["value"], late["value"] = late["value"], late["value"] * 2
    assert compare(old, eager, 1e-3).is_same
    assert compare(eager, old, 1e-3).is_same
    next(e for e in eager["updates"][0]["before"] if "moving_mean" in e["name"])["value"] *= 3
    assert "moving_mean" in "".join(compare(old, eager, 1e-3).lines)


def test_statistics_keep_their_layer_when_the_layers_are_renumbered():
    old = recordings.load(VERIFIED / "session.npz")
    new = copy.deepcopy(old)
    for made, layers in ((old, ("bn_1", "bn_2")), (new, ("bn", "bn_1"))):
        update = made["updates"][0]
        means = [
            [
                entries.entry(f"{layer}/moving_mean", [step * number], "", trained=False)
                for number, layer in enumerate(layers, 1)
            ]
            for step in (0.0, 1.0)
        ]
        scales = [entries.entry(f"{n}/gamma", [1.0], "", trained=True) for n in layers]
        update["before"] += scales + means[0]
        update["after"] += scales + means[1]
        update["at_once"] = copy.deepcopy(means[1])
    assert compare(old, new, 1e-3).is_same
    new["updates"][0]["at_once"][1]["value"] *= 2
    assert "bn_1/moving_mean after" in compare(old, new, 1e-3).lines[1]


@pytest.mark.parametrize(
    ("was", "now", "nudged", "is_same"),
    [
        (1e-4, 1e-7, -1e-4, True),
        (1e-7, 1e-4, -1e-7, True),
        (1e-4, 0.0, 1.01e-4, False),  # small, but steady
        (1e-7, 1e-2, -1e-7, False),
    ],
)
def test_a_gradient_of_rounding_alone_may_have_another_size(was, now, nudged, is_same):
    def with_first_gradient(share):
        made = recordings.load(VERIFIED / "session.npz")
        first, *others = made["updates"][0]["gradients"]
        largest = max(np.abs(each["value"]).max() for each in others)
        first["value"] = np.full_like(first["value"], share * largest)
        return made

    old, new, other = map(with_first_gradient, (was, now, nudged))
    assert compare(old, new, 1e-3, spreads_of(old, other)).is_same == is_same


@pytest.mark.parametrize(("mean", "is_same"), [(3e-8, True), (1e-4, False)])
def test_a_mean_of_zero_is_measured_against_its_standard_deviation(mean, is_same):
    old, new = (recordings.load(VERIFIED / "session.npz") for _ in range(2))
    for made, value in ((old, 7e-7), (new, mean)):
        made["updates"][0]["after"] += [
            entries.entry("bn/moving_mean", [value], "", trained=False),
            entries.entry("bn/moving_variance", [4.0], "", trained=False),
        ]
    assert compare(old, new, 1e-3).is_same == is_same


def test_a_run_in_which_no_weight_was_compared_does_not_pass():
    old = recordings.load(VERIFIED / "session.npz")
    old["updates"] = old["updates"][:1]
    for gradient in old["updates"][0]["gradients"]:
        gradient["value"] = np.ones_like(gradient["value"])
    assert compare(old, with_scaled_gradient(old, 1.00001), 1e-3).is_same
    with pytest.raises(NothingComparedError, match="no weight could be compared"):
        compare(old, with_scaled_gradient(old, 1.0005), 1e-3)


def test_an_original_that_fails_before_its_end_proves_nothing():
    old = recordings.load(VERIFIED / "session.npz") | {"error": "KeyError"}
    assert compare(old, old, 1e-3).status == Status.INCONCLUSIVE
