"""The workspace: datasets, their versions, and the surveys stored for each."""
