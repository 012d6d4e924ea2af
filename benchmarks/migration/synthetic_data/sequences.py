"""Repositories that learn from text, music and pen strokes."""

import json
import zipfile
from pathlib import Path

import numpy as np

from ..old_python.made_up_data import RANDOM, WORDS, dump, place, sentences, write
from .files import constants, substitute


def bilm_tf() -> None:
    """Ask for a small model in the settings, to train on the text of the repository's tests."""
    script = "bin/train_elmo.py"
    constants(script, batch_size=4, n_gpus=1, n_train_tokens=400)
    sizes = {f"[{width}, {max(32, 8 << width)}]": f"[{width}, 8]" for width in range(1, 8)}
    sizes |= {
        "'dim': 4096": "'dim': 32",
        "'projection_dim': 512": "'projection_dim': 16",
        "'unroll_steps': 20": "'unroll_steps': 5",
        "'n_negative_samples_batch': 8192": "'n_negative_samples_batch': 8",
    }
    substitute(script, sizes)
    place("checkpoint/")


def charcnn_keras() -> None:
    """Take a part of the repository's own data, and ask for a small model in the settings."""
    rows = Path("data/ag_news_csv/test.csv").read_text().splitlines()
    write("data/ag_news_csv/train.csv", rows[:160])
    write("data/ag_news_csv/test.csv", rows[160:192])
    config = json.loads(Path("config.json").read_text())
    config["training"] |= {"epochs": 2, "batch_size": 16}
    model = config["char_cnn_zhang"]
    model |= {"embedding_size": 16, "fully_connected_layers": [32, 32]}
    model["conv_layers"] = [[16, *layer[1:]] for layer in model["conv_layers"]]
    Path("config.json").write_text(json.dumps(config))


def cnn_for_sentence_classification_in_keras() -> None:
    """Choose the repository's own data, and a short run, in the settings."""
    constants("sentiment_cnn.py", data_source="local_dir", num_epochs=1)


def conv_seq2seq() -> None:
    write("data/source.txt", sentences(200))
    write("data/target.txt", sentences(200))
    write("data/vocab.txt", WORDS)
    pipeline = [
        "  class: ParallelTextInputPipelineFairseq",
        "  params: {source_files: [data/source.txt], target_files: [data/target.txt]}",
    ]
    model = "model_params: {vocab_source: data/vocab.txt, vocab_target: data/vocab.txt}"
    inputs = ["input_pipeline_train:", *pipeline, "input_pipeline_dev:", *pipeline]
    write("data/inputs.yml", [model, *inputs])


def deepqa() -> None:
    write("data/lightweight/made.txt", sentences(65, 4))


def handwriting_synthesis() -> None:
    offsets, lifts = RANDOM.randn(100, 20, 2), RANDOM.rand(100, 20, 1) < 0.1
    arrays = {
        "x": np.concatenate([offsets, lifts], axis=2).astype("f4"),
        "x_len": RANDOM.randint(12, 21, 100).astype("i2"),
        "c": RANDOM.randint(1, 73, (100, 6)).astype("i1"),
        "c_len": RANDOM.randint(3, 7, 100).astype("i1"),
    }
    for name, values in arrays.items():
        np.save(place(f"data/processed/{name}.npy"), values)
    sizes = {
        "batch_sizes=[32, 64, 64]": "batch_sizes=[4, 8, 8]",
        "validation_batch_size=32": "validation_batch_size=4",
        "lstm_size=400": "lstm_size=16",
    }
    substitute("rnn.py", sizes)


def musictransformer_tensorflow2_0() -> None:
    """Write a piece, and the four sizes that are read from a repository to be cloned beside it."""
    sizes = {"NOTE_ON": 128, "NOTE_OFF": 128, "TIME_SHIFT": 100, "VEL": 32}
    write("midi_processor/processor.py", (f"RANGE_{name} = {n}" for name, n in sizes.items()))
    # One piece for all, as a folder is listed in any order.
    events = RANDOM.randint(0, sum(sizes.values()), 200).tolist()
    for index in range(20):
        dump(f"dataset/processed/{index}.pickle", events)
    place("result/dec0722/")


def tf2_transformer_chatbot() -> None:
    """Write the archive that would be downloaded, and keep its cache inside the repository."""
    substitute("transformer/dataset.py", {"extract=True": "extract=True, cache_dir='.'"})
    tables: dict[str, list[tuple[str, ...]]] = {
        "lines": [(f"L{i}", "u0", "m0", "ANN", text) for i, text in enumerate(sentences(160))],
        "conversations": [("u0", "u1", "m0", f"['L{i}', 'L{i + 1}']") for i in range(0, 160, 2)],
    }
    with zipfile.ZipFile(place("datasets/cornell_movie_dialogs.zip"), "w") as archive:
        for name, rows in tables.items():
            text = "".join(" +++$+++ ".join(row) + "\n" for row in rows)
            archive.writestr(f"cornell movie-dialogs corpus/movie_{name}.txt", text)


def textgenrnn() -> None:
    """Write the README's example as a script, and part of its own texts."""
    write("data/titles.txt", Path("datasets/hacker_news_2000.txt").read_text().splitlines()[:20])
    script = ["from textgenrnn import textgenrnn", "textgen = textgenrnn()"]
    write("./train.py", [*script, "textgen.train_from_file('data/titles.txt', num_epochs=1)"])


def transformer_tensorflow2() -> None:
    """Also mend the name of an option that no release of SentencePiece knows."""
    for name in ("train", "vocab.50K", *(f"newstest{year}" for year in range(2012, 2016))):
        for language in ("en", "de"):
            write(f"datasets/{name}.{language}", sentences(40))
    write("datasets/dict.en-de", WORDS)
    substitute("data_loader.py", {"--inputs=": "--input="})
    constants("train.py", D_POINT_WISE_FF=32, D_MODEL=16, EPOCHS=2, BATCH_SIZE=8, BPE_VOCAB_SIZE=40)
    substitute("train.py", {"DECODER_COUNT = 6": "DECODER_COUNT = 1"})


def keras_tcn() -> None:
    short = {"n=200000": "n=32", "n=40000": "n=8", "epochs=15": "epochs=2", "size=256": "size=8"}
    substitute("main.py", short)


def lstnet() -> None:
    np.savetxt(place("data/series.txt"), RANDOM.rand(400, 4), delimiter=",")
