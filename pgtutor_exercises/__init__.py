"""The lessons' exercises, with their reference answers, and the checker that marks them."""
