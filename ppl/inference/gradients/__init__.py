"""Methods that follow the gradient of the log density."""
