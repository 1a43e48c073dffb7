"""The order of the steps, and the two ways to run them: Prefect or a thread pool."""
