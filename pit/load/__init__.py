"""Loading: from a caller's data to deliveries in the ledger. One call is one commit, all or nothing."""
