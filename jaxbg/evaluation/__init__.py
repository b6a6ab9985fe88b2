"""Scoring masks against truth: measures, curves, labelled clips and generated scenes."""

lazy from jaxbg.evaluation import (
    choice,
    curves,
    datasets,
    figures,
    metrics,
    model_plots,
    objects,
    parts,
    plots,
    scenes,
    scoring,
)

__all__ = [
    "choice",
    "curves",
    "datasets",
    "figures",
    "metrics",
    "model_plots",
    "objects",
    "parts",
    "plots",
    "scenes",
    "scoring",
]
