"""Type inference: the kind and dtype of each column, decided on all of its values."""
