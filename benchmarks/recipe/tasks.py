"""The tasks of `suite.py`. Those in `HELD_OUT` never choose a constant of `recipe`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import keras

from benchmarks.recipe import data, models


@dataclass(frozen=True)
class Task:
    """A run. If it has `pretraining`, all layers but the head start where that run ended."""

    load: Callable[[], data.Data]
    build: Callable[[data.Data, int], keras.Model]
    width: int
    batch_size: int
    steps: int
    pretraining: "Task | None" = None


_LOW_DIGITS = Task(partial(data.digits, range(5)), models.classifier, 32, 32, 400)
_ADDRESSES = Task(data.addresses, models.transformer, 48, 16, 1000)

CALIBRATION = {
    "tabular: diamonds": Task(data.diamonds, models.perceptron, 32, 128, 5000),
    "tabular: diamonds, wide": Task(data.diamonds, models.perceptron, 256, 128, 1000),
    "tabular: flights": Task(data.flights, models.perceptron, 128, 256, 1000),
    "recommendation: movies": Task(data.movie_ratings, models.recommender, 32, 256, 1000),
    "recommendation: movies, long": Task(data.movie_ratings, models.recommender, 64, 256, 2500),
    "convolutional: digits": Task(data.digits, models.classifier, 16, 32, 300),
    "convolutional: digits, no norm": Task(data.digits, models.plain_classifier, 32, 32, 800),
    "recurrent: addresses": Task(data.addresses, models.gru, 64, 16, 400),
    "transformer: addresses": Task(data.addresses, models.transformer, 32, 16, 400),
    "autoencoder: digits": Task(data.digit_pixels, models.autoencoder, 128, 64, 1000),
    "autoencoder: photographs": Task(data.patch_pixels, models.autoencoder, 32, 64, 3000),
    "convolutional: noise": Task(data.noisy_patches, models.denoiser, 32, 8, 300),
    "fine-tuning: titles": Task(data.movie_titles, models.transformer, 48, 16, 200, _ADDRESSES),
    "wide: digits": Task(data.whole_digits, models.perceptron, 512, 32, 500),
    "wide: diamonds": Task(data.diamonds, models.perceptron, 512, 32, 1000),
    "wide: autoencoder": Task(data.digit_pixels, models.autoencoder, 512, 32, 1000),
    "wide: convolutional": Task(data.digits, models.plain_classifier, 96, 32, 300),
}
HELD_OUT = {
    "tabular: hotels": Task(data.hotels, models.perceptron, 64, 128, 2000),
    "recommendation: lectures": Task(data.lecture_ratings, models.recommender, 64, 256, 600),
    "recurrent: electricity": Task(data.electricity, models.lstm, 32, 64, 1000),
    "transformer: titles": Task(data.movie_titles, models.transformer, 96, 8, 400),
    "fine-tuning: digits": Task(
        partial(data.digits, range(5, 10)), models.classifier, 32, 32, 200, _LOW_DIGITS
    ),
    "wide: hotels": Task(data.hotels, models.perceptron, 384, 32, 1000),
    "wide: electricity": Task(data.electricity, models.lstm, 128, 32, 300),
    "wide: photographs": Task(data.patch_pixels, models.autoencoder, 512, 32, 1000),
}
TASKS = CALIBRATION | HELD_OUT
