"""From a spec's files to regions: tables, slides and annotations."""
