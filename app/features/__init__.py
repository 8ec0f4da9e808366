"""From named columns to the solver's matrix, by a recipe that the model keeps."""

from app.features.encoders import Encoder, Input
from app.features.fitting import fit_recipe
from app.features.recipe import Recipe
from app.features.selection import Selection, Task, select

__all__ = ["Encoder", "Input", "Recipe", "Selection", "Task", "fit_recipe", "select"]
