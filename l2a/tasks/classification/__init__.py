"""One class for each text. Its labels have the plain `LabelForm`."""
