"""How good a model is: metrics of its predictions, their uncertainty, and its threshold."""
