"""The tasks of the suite. Those in `SET_ASIDE` have chosen no constant of `Auto`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import keras

from benchmarks.auto import data, models, pretrained
from benchmarks.auto.data import Data


@dataclass(frozen=True)
class Task:
    """A script's run. `build` takes the data and `size`, which is a width or a depth.

    Attributes:
        examples: The most that are used, for training and for validation.
        loss: A name, or `None` for cross-entropy with labels and the squared error otherwise.
        is_balanced: Whether class weights make each class count alike, also in validation.
    """

    load: Callable[[], Data]
    build: Callable[[Data, int], keras.Model]
    size: int
    batch_size: int
    epochs: int
    examples: tuple[int | None, int | None] = (None, None)
    loss: str | None = None
    is_balanced: bool = False

    @functools.cached_property
    def data(self) -> Data:
        return self.load().first(*self.examples)

    def loss_function(self) -> keras.Loss | str:
        if self.loss == "logits":
            return keras.losses.BinaryCrossentropy(from_logits=True)
        if self.data.training.targets.dtype.kind == "i":
            return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        return self.loss or "mse"


def _chain(first: Callable[[], object], *steps: Callable[..., Data]) -> Callable[[], Data]:
    return lambda: functools.reduce(lambda x, step: step(x), steps, first())  # type: ignore[return-value]


def _words(texts: Callable[[], data.Texts], length: int) -> Callable[[], Data]:
    return lambda: data.as_words(texts(), length)


def _tokens(texts: Callable[[], data.Texts], length: int) -> Callable[[], Data]:
    return lambda: pretrained.as_tokens(texts(), length)


_dollars = partial(data.regression, "ggplot2", "diamonds", "price")
_computers = partial(data.regression, "Ecdat", "Computers", "price", raw=True)
_houses = partial(data.regression, "modeldata", "ames", "Sale_Price")
_credit = partial(data.classification, "modeldata", "credit_data", "Status")
_churn = partial(data.classification, "modeldata", "mlc_churn", "churn")
_movies = partial(data.ratings, "dslabs", "movielens", "userId", "movieId", "rating")
_lectures = partial(data.ratings, "lme4", "InstEval", "s", "d", "y")
_demand = partial(data.forecast, "fpp2", "elecdemand", 336, "Demand", "WorkDay", "Temperature")
_deliveries = partial(data.regression, "modeldata", "deliveries", "time_to_delivery", raw=True)
_earnings = partial(data.regression, "stevedata", "gss_wages", "realrinc", "occ10")
_loans = partial(data.classification, "modeldata", "lending_club", "Class")
_scores = partial(data.regression, "mlmRev", "Chem97", "score", "lea", "school", "student")
_riders = partial(data.regression, "modeldata", "Chicago", "ridership", "date")
_caravans = partial(data.classification, "ISLR", "Caravan", "Purchase")
_spam = partial(data.classification, "DAAG", "spam7", "yesno")
_weather = partial(data.forecast, "nycflights13", "weather", 336, "temp", "dewp", "humid")
_documentaries = partial(data.genres, "Documentary")
_small_digits, _small_clothes = _chain(data.digits, data.halved), _chain(data.clothes, data.halved)
_digit_rows, _clothes_rows = _chain(data.digits, data.as_rows), _chain(data.clothes, data.as_rows)
_digit_pixels = _chain(_small_digits, data.as_rows, data.to_rebuild)
_clothes_pixels = _chain(_clothes_rows, data.to_rebuild)
_photo_pixels = _chain(partial(data.patches, 4), data.as_rows, data.to_rebuild)
_noisy_photos = _chain(partial(data.patches, 8), data.with_noise)
_with_dropout = partial(models.perceptron, dropout=0.3)
_with_norm = partial(models.perceptron, norm=True)

CALIBRATION = {
    "diamonds in dollars": Task(_dollars, models.perceptron, 64, 32, 30, (4000, 2000)),
    "diamonds in millions": Task(
        data.prices_in_millions, models.perceptron, 64, 32, 30, (4000, 2000)
    ),
    "diamonds, wide": Task(data.log_prices, models.perceptron, 256, 128, 20, (8000, 2000)),
    "computers, raw inputs": Task(_computers, models.perceptron, 64, 32, 30, loss="mae"),
    "diabetes, 354 rows": Task(data.diabetes, models.perceptron, 64, 32, 200),
    "credit, 800 rows": Task(_credit, models.perceptron, 32, 32, 60, (800, None)),
    "credit, batch norm": Task(_credit, _with_norm, 128, 64, 30),
    "flights, class weights": Task(
        data.flights, _with_dropout, 128, 256, 15, (40_000, 8000), is_balanced=True
    ),
    "hotels": Task(data.hotels, models.perceptron, 64, 128, 30),
    "movies, neural": Task(_movies, models.recommender, 64, 256, 8),
    "movies, factorized": Task(
        _movies, models.factorization, 32, 256, 12, loss="binary_crossentropy"
    ),
    "reviews, bag of words": Task(_words(data.reviews, 100), models.bag_of_words, 16, 32, 30),
    "tweets, convolutional": Task(
        _words(data.tweets, 32), models.text_convolution, 32, 64, 8, (8000, 2000)
    ),
    "digits, wide": Task(_digit_rows, _with_dropout, 512, 128, 15),
    "digits, batch norm": Task(_small_digits, models.normalized_convolutions, 16, 32, 15),
    "digits, convolutional": Task(
        _small_digits, partial(models.convolutions, hidden=128), 32, 64, 20
    ),
    "digits, VAE": Task(_digit_pixels, models.variational, 128, 64, 40, loss="logits"),
    "photographs, autoencoder": Task(_photo_pixels, models.autoencoder, 32, 64, 20, (10_000, 2000)),
    "photographs, denoiser": Task(_noisy_photos, models.denoiser, 16, 16, 12, (1000, 500)),
    "electricity, LSTM": Task(_demand, models.lstm, 32, 64, 20, (3000, 1000)),
    "addresses, GRU": Task(data.addresses, models.gru, 64, 32, 12, (2000, 256)),
    "addresses, transformer": Task(data.addresses, models.transformer, 32, 16, 10, (1600, 256)),
    "ResNet-18 on digits": Task(data.digits, pretrained.resnet, 2, 32, 8, (800, 500)),
    "concrete": Task(
        partial(data.regression, "modeldata", "concrete", "compressive_strength"),
        models.perceptron,
        64,
        32,
        100,
    ),
    "wages, 1000 rows": Task(
        partial(data.regression, "AER", "CPS1988", "wage"),
        models.perceptron,
        128,
        32,
        60,
        (1000, None),
    ),
    "cells": Task(
        partial(data.classification, "modeldata", "cells", "class", "case"),
        models.perceptron,
        128,
        32,
        20,
    ),
    "insurance": Task(
        partial(data.classification, "AER", "HealthInsurance", "insurance"),
        models.perceptron,
        64,
        32,
        15,
    ),
    "titles, bag of words": Task(
        _words(partial(data.genres, "Comedy"), 6), models.bag_of_words, 16, 128, 8, (20_000, 8000)
    ),
    "reviews, pooled": Task(
        _words(data.reviews, 100), partial(models.bag_of_words, hidden=16), 16, 64, 25
    ),
    "reviews, LSTM": Task(_words(data.reviews, 30), models.lstm, 16, 64, 8),
    "MiniLM on reviews": Task(_tokens(data.reviews, 24), pretrained.minilm, 1, 16, 4, (480, 400)),
    "houses in dollars": Task(_houses, models.perceptron, 128, 32, 60),
    "churn, class weights": Task(_churn, _with_dropout, 256, 64, 30, is_balanced=True),
    "lectures, neural": Task(_lectures, models.recommender, 128, 128, 8),
    "titles, LSTM": Task(_words(_documentaries, 6), models.lstm, 32, 128, 6, (30_000, 8000)),
    "clothes, wide": Task(_clothes_rows, models.perceptron, 512, 32, 10, (10_000, 4000)),
    "clothes, convolutional": Task(data.clothes, models.convolutions, 32, 128, 15, (8000, 2000)),
    "clothes, batch norm": Task(
        _small_clothes, models.normalized_convolutions, 32, 64, 15, (10_000, 2000)
    ),
    "clothes, VAE": Task(
        _clothes_pixels, models.variational, 256, 128, 25, (10_000, 2000), "logits"
    ),
    "titles, transformer": Task(
        _chain(_documentaries, data.next_bytes), models.transformer, 64, 32, 10, (3200, 512)
    ),
    "ResNet-18 on clothes": Task(data.clothes, pretrained.resnet, 2, 32, 6, (2000, 1000)),
    "MiniLM on tweets": Task(_tokens(data.tweets, 24), pretrained.minilm, 2, 16, 4, (640, 500)),
    "deliveries, raw inputs": Task(_deliveries, models.perceptron, 128, 32, 100),
    "earnings in dollars, 1500 rows": Task(_earnings, models.perceptron, 64, 32, 100, (1500, 4000)),
    "loans, class weights": Task(
        _loans, partial(_with_norm, dropout=0.3), 128, 64, 20, is_balanced=True
    ),
    "lectures, factorized": Task(
        _lectures, models.factorization, 16, 128, 15, loss="binary_crossentropy"
    ),
    "tweets, pooled": Task(
        _words(data.tweets, 40), partial(models.bag_of_words, hidden=32), 32, 64, 20
    ),
    "clothes, wide with dropout": Task(_clothes_rows, _with_dropout, 512, 128, 20, (10_000, 3000)),
    "clothes, separable": Task(data.clothes, models.separable, 32, 64, 12, (8000, 2000)),
    "tweets, transformer": Task(
        _chain(data.tweets, data.next_bytes), models.transformer, 80, 32, 12, (3200, 512)
    ),
    "ResNet-18 on small clothes": Task(_small_clothes, pretrained.resnet, 2, 64, 8, (4000, 1500)),
}
SET_ASIDE = {
    "exam scores": Task(_scores, models.perceptron, 64, 32, 40, (5000, 3000)),
    "train riders in thousands": Task(_riders, models.perceptron, 128, 32, 60),
    "caravans, class weights": Task(_caravans, _with_dropout, 128, 64, 30, is_balanced=True),
    "spam, 600 rows": Task(_spam, models.perceptron, 64, 32, 150, (600, None)),
    "movies, wide neural": Task(_movies, models.recommender, 256, 512, 10),
    "weather, LSTM": Task(_weather, models.lstm, 64, 64, 25, (6000, 2000)),
    "reviews, convolutional": Task(_words(data.reviews, 100), models.text_convolution, 64, 32, 10),
    "digits, wide VAE": Task(
        _chain(_digit_rows, data.to_rebuild), models.variational, 512, 128, 50, loss="logits"
    ),
    "clothes, convolutional and dense": Task(
        data.clothes, partial(models.convolutions, hidden=128), 32, 64, 14, (10_000, 2000)
    ),
    "reviews, transformer": Task(
        _chain(data.reviews, data.next_bytes), models.transformer, 96, 32, 10, (4000, 512)
    ),
    "MiniLM on titles": Task(
        _tokens(partial(data.genres, "Comedy"), 8), pretrained.minilm, 2, 32, 4, (1600, 1000)
    ),
    "ResNet-18 on small digits": Task(_small_digits, pretrained.resnet, 2, 32, 8, (2000, 1000)),
}
TASKS = CALIBRATION | SET_ASIDE
