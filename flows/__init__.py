"""The order of the steps, and the two ways to run them: with Prefect or directly."""
