"""What the cells of a column mean, decided on all of them."""
