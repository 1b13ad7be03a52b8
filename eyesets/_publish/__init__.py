"""Uploads a built folder to the Hugging Face Hub."""
