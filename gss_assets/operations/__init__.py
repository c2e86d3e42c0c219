"""What an operator asks: status, explanations, lock evidence, audit and upkeep."""
