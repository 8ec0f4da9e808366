"""From a table to the solver's matrix, by a recipe that the model keeps."""

from app.preparation.fitting import fit_recipe
from app.preparation.inputs import Input
from app.preparation.recipe import Recipe
from app.preparation.selection import Selection, Task, select

__all__ = ["Input", "Recipe", "Selection", "Task", "fit_recipe", "select"]
