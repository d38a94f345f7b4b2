"""Continuous futures: roll schedules that decide only on what was known, and series spliced along them."""
