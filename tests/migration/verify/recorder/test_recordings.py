"""Recordings on the disk, and the pairing of their variables."""

import tracemalloc

import numpy as np
from tf_optzoo_migration.verify.recorder import entries, recordings


def test_layers_that_are_numbered_from_another_start_are_paired_in_order():
    old, new = (
        [entries.entry(f"{layer}/bias", [0.0], "", trained=True) for layer in layers]
        for layers in (("dense_1", "dense_2"), ("dense", "dense_1"))
    )
    pairs = entries.paired(old, new)[0]
    assert [(a["name"], b["name"]) for a, b in pairs] == [
        ("dense_1/bias", "dense/bias"),
        ("dense_2/bias", "dense_1/bias"),
    ]


def test_large_arrays_stay_on_the_disk_and_keep_their_values(tmp_path):
    values = np.arange(2.0**18).reshape(512, 512)
    given = {"rows": values, "columns": values.T, "small": values[:2]}
    spilled, made = recordings.Spill(tmp_path), []
    tracemalloc.start()
    for shift in (0, 0, 1):
        made.append(
            {"before": spilled([entries.entry(n, v + shift, "") for n, v in given.items()])}
        )
    assert tracemalloc.get_traced_memory()[0] < values.nbytes / 4
    recordings.save(tmp_path / "a.npz", {"updates": made, "batches": []})
    updates = recordings.load(tmp_path / "a.npz")["updates"]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < values.nbytes / 2
    assert (tmp_path / "a.npz").stat().st_size < 4.1 * values.nbytes
    for update, shift in zip(updates, (0, 0, 1), strict=True):
        for each in update["before"]:
            np.testing.assert_array_equal(each["value"], given[each["name"]] + shift)
    np.savez(tmp_path / "b.npz", columns=values.T)
    np.testing.assert_array_equal(
        recordings.mapped_members(tmp_path / "b.npz")["columns"], values.T
    )
