"""What is known of the samples: their rows in the sample sheet, their outcome, and which of them are used."""
