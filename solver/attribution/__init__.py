"""How far each column of a row moves a score away from the mean score of a background."""
