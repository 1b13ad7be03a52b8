"""What is said about a build: its card, the picture on it, and the summary."""
