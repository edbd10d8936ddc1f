"""Sessions: maps, their shape maps, bounded answers and the audit trail."""
