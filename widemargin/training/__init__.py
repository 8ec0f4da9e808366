"""From a table and a request to a judged model. `steps.train` is the way in."""
