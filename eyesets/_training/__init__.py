"""The public functions for loading, inspecting and training on a build."""
