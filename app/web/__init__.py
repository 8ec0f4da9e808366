"""What every route shares: problems, bodies, and the way to the service's parts."""
