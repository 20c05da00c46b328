"""One absl command to a file. Flags and printing live only here."""
