"""Published risk scores for recurrence after prostatectomy. For research use only."""
