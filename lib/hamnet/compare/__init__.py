"""`hamnet compare`: from a user's labelled images to scores and a report."""
