"""Models with answers that owe nothing to ppl: closed forms, quadrature and plain enumeration."""
