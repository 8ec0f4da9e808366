"""Takes jobs from the queue, and runs their tasks in a process that it can kill."""
