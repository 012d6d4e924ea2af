"""Showing a model with the weights that its optimizer means to be used."""
