"""Plans, and the orders of their steps: finding, following and drawing them."""
