"""Static plans for gate lists, and the jitted code that runs them."""
