"""What the commands and the report do with a dataset and a classifier, apart from printing."""
