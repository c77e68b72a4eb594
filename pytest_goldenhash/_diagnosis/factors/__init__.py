"""One module for each factor. Each defines `FACTOR`, and is found by being here."""
