"""From named columns to the solver's matrix, by a recipe that the model keeps."""

from widemargin.features.encoders import Encoder, Input
from widemargin.features.fitting import fit_recipe
from widemargin.features.recipe import Recipe
from widemargin.features.selection import Selection, Task, select

__all__ = ["Encoder", "Input", "Recipe", "Selection", "Task", "fit_recipe", "select"]
