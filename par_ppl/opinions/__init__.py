"""What reviews say of each aspect, sentence by sentence, and the scores that follow. None of it needs JAX."""
