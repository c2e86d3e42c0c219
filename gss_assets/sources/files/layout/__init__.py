"""Where the table is in a grid: its header and its rows, apart from titles, totals and notes."""
