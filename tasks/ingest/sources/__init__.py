"""Find the files, frame or database rows that a source names, and fingerprint them."""
