"""Reference data, and what the ledger's rows mean at a pin."""
