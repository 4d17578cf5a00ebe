"""What compiled programs stand on: values, JavaScript's rules for them, and the state of a run."""
