"""Whether the false-stop claim holds, and whether an accident in the data deafens the model."""
