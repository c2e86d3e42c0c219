"""From blocks to metadata rows, and the checks of the estate that those rows make."""
