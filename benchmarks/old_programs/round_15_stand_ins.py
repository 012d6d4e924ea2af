"""The stand-ins of round 15, which stand_ins.py runs."""

import shutil

from made_up_data import RANDOM, WORDS, pictures, place, sentences, write
from round_14_stand_ins import constants


def linked_pages() -> None:
    """Write a small graph, and put the package beside the examples instead of installing it."""
    shutil.copytree("../ge", "ge")
    links = (f"{page} {(page + step) % 120}" for page in range(120) for step in (1, 3, 9))
    write("../data/wiki/Wiki_edgelist.txt", links)
    write("../data/wiki/wiki_labels.txt", (f"{page} {page // 40}" for page in range(120)))


def sentences_and_vocabulary() -> None:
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


def conversation() -> None:
    write("data/lightweight/made.txt", sentences(65, 4))


def seasons() -> None:
    for part in ("trainA", "trainB", "testA", "testB"):
        pictures(f"dataset/summer2winter/{part}/%d.jpg", 4, 32, 32, 3)


def check_ins() -> None:
    rows = [RANDOM.permutation(80)[:12].astype(str) for _ in range(60)]
    for part, items in (("train", slice(9)), ("test", slice(9, 12))):
        lines = (" ".join([str(user), *row[items]]) for user, row in enumerate(rows))
        write(f"Data/made/{part}.txt", lines)


def street_signs() -> None:
    pictures("data/signs/%d.png", 8, 256, 256, 3)
    for index in range(8):
        write(f"data/signs/{index}.txt", ["60,80,200,80,200,160,60,160,word"])


def segmented_objects() -> None:
    """Write pictures and their labels, and ask for a short run from scratch in the settings."""
    from PIL import Image

    constants("train.py", model_path="", input_shape=[32, 32], Freeze_Epoch=1, UnFreeze_Epoch=2)
    root = "VOCdevkit/VOC2007"
    pictures(f"{root}/JPEGImages/%d.jpg", 10, 32, 32, 3)
    for index in range(10):
        labels = RANDOM.randint(0, 21, (32, 32)).astype("u1")
        Image.fromarray(labels).save(place(f"{root}/SegmentationClass/{index}.png"))
    for part, indices in (("train", range(8)), ("val", range(8, 10))):
        write(f"{root}/ImageSets/Segmentation/{part}.txt", map(str, indices))


def colour_photographs() -> None:
    """Write pictures, and ask for a short run in the settings."""
    constants("colorize_base.py", epochs=1, batch_size=1, cpus=1)
    for part in ("Train", "Test"):
        pictures(f"{part}/%d.png", 6, 128, 128, 3)


def cats_and_dogs() -> None:
    """Write pictures and their list, and ask for a short run in the settings."""
    constants("train.py", batch_size=4, Freeze_Epoch=1, Epoch=2)
    for index in range(2):
        pictures(f"datasets/train/{index}/%d.jpg", 20, 64, 64, 3)
    write("./cls_train.txt", (f"{i % 2};datasets/train/{i % 2}/{i // 2}.jpg" for i in range(40)))
