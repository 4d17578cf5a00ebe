"""WebPPL's built-ins. A few of ppl's own, such as more distributions, sit beside their kin."""
