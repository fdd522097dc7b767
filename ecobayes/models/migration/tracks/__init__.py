"""From fixes to what each animal-year shows: its status, and the dates that its track allows."""
