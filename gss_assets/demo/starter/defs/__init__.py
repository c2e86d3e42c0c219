"""Every component and Python module in this folder joins the code location. Put your own assets here."""
