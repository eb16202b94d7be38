"""Generated tables of ordinary kinds, on which no claim under the defaults may be false."""
