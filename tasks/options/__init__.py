"""What users can set for each stage. Only the standard library is imported, so --help is quick."""
