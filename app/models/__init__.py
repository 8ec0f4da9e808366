"""Trained models: their file, their versions and aliases, and their inspection."""
