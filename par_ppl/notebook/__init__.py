"""A corpus and a fit outside the terminal: as HTML, in plots, in pyLDAvis and in a workbook."""
