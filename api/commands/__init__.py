"""The commands of the command line. They import the analysis only once they run."""
