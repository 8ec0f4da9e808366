"""What every process of the service needs: its machine, logs, loops and children."""
