"""What a file leaves unsaid: its dialect, where its table is, and its columns' types."""
