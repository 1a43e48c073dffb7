"""Each file format, read to named columns of untyped or natively typed cells."""
