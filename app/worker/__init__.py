"""Takes tasks from the queue and runs them. Only this package imports the training code."""
