"""Publishing a built folder on the Hugging Face Hub."""
