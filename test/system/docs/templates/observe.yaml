observe:
  # the sample
