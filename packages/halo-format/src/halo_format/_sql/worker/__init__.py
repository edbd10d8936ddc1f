"""What runs in the worker process. Only this imports DuckDB.

serve → confine → engine → tree → refusals, meanings and orderings → values
"""
