"""Ways to disturb a region, as another laboratory or observer might."""
