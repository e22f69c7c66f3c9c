"""The optimisers, by import path, so that a stage that only checks a name imports none."""

OPTIMISERS = {
    "genetic": "tuneline.search.optimisers.genetic:Genetic",
    "annealing": "tuneline.search.optimisers.annealing:Annealing",
    "tpe": "tuneline.search.optimisers.tpe:Tpe",
    "random": "tuneline.search.optimisers.optimiser:RandomSearch",
}
