"""How alike rows are, whatever their labels: near duplicates, outliers and drift."""
