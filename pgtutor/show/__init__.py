"""Charts, diagrams, tables and the HTML viewer of summaries."""
