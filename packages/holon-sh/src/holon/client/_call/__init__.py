"""One call: its clock, questions, progress and retries."""
