"""Arguments and results, held to the contract. Nothing here does I/O."""
