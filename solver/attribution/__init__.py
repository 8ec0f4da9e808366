"""How far each column of a row moves a score away from that of a base row."""
