"""The append-only SQL ledger. It stores and proves rows, and knows nothing of what they mean."""
