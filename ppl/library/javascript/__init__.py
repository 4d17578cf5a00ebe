"""JavaScript's own objects and methods, and lodash, as far as WebPPL programs use them."""
