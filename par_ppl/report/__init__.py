"""A fit as one HTML page, for readers who know nothing of topic models."""
